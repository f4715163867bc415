import { dashboard, triggers } from "./dashboard";
import { element } from "./dom";
import { flowFiles } from "./flowFiles";
import { sidebar } from "./sidebar";
import style from "./style.css";

document.head.append(element("style", {}, style));

export default [dashboard, triggers, sidebar, flowFiles];
