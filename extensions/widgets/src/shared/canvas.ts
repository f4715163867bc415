/** For React Flow. The wheel belongs to the notebook, and so do the keys that it would take from the page. */
export const UNOBTRUSIVE = {
  nodesFocusable: false,
  edgesFocusable: false,
  elementsSelectable: false,
  zoomOnScroll: false,
  zoomOnDoubleClick: false,
  preventScrolling: false,
  deleteKeyCode: null,
  panActivationKeyCode: null,
  selectionKeyCode: null,
};
