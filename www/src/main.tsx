import { render } from 'preact';
import './styles/theme.css';
import './styles/base.css';
import './styles/components.css';
import { App } from './shell/App';

render(<App />, document.body);
