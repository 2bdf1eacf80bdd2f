import { enableControls } from "./controls.js";
import "./sending.js";
import { enableForms } from "./forms.js";
import { enableKeys } from "./keys.js";
import { goLive } from "./live.js";
import { enablePalette } from "./palette.js";

enableControls();
enableForms();
enableKeys();
enablePalette();
goLive();
