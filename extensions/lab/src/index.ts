import { dashboard, scheduling } from "./dashboard";
import { element } from "./dom";
import { files } from "./files";
import { flowFiles } from "./flowFiles";
import { sidebar } from "./sidebar";
import style from "./style.css";

document.head.append(element("style", {}, style));

export default [dashboard, scheduling, files, sidebar, flowFiles];
