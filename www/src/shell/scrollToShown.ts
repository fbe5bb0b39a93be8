import { useEffect } from 'preact/hooks';
import { navigate, route } from '../route';

/** `show` in the address names a panel or a finding. It is scrolled to once the view has loaded, and then forgotten. */
export function useScrollToShown() {
  const { show } = route.value;
  useEffect(() => {
    if (!show) return;
    const look = () => {
      if (document.querySelector('main [aria-busy=true]')) return;
      const name = CSS.escape(show);
      document.querySelector(`[data-panel=${name}], [data-rule=${name}]`)?.scrollIntoView();
      navigate({ show: null }, { replace: true });
    };
    const observer = new MutationObserver(look);
    observer.observe(document.body, { subtree: true, childList: true, attributeFilter: ['aria-busy'] });
    look();
    return () => observer.disconnect();
  }, [show]);
}
