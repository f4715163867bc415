// The one bundle. A page imports `mount` and `connect` from it; a notebook loads it as a widget.

export { mount } from "../mount";
export { connect } from "../shared/transport";
export { default } from "../widget";
