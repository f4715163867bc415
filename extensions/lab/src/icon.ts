import { LabIcon } from "@jupyterlab/ui-components";

export const icon = new LabIcon({
  name: "axiom-nb:icon",
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
    <g class="jp-icon3 jp-icon-selectable" fill="#616161">
      <rect x="8" y="2" width="8" height="6" rx="1.5"/>
      <rect x="2" y="16" width="8" height="6" rx="1.5"/>
      <rect x="14" y="16" width="8" height="6" rx="1.5"/>
      <path d="M11 8h2v3h6v5h-2v-3H7v3H5v-5h6z"/>
    </g>
  </svg>`,
});
