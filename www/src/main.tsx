import './browser';
import { render } from 'preact';
import './styles/theme.css';
import './styles/base.css';
import './styles/components.css';
import { openSharedData } from './share/start';
import { App } from './shell/App';

openSharedData();
render(<App />, document.body);
