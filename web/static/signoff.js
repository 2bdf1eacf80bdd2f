import { enableForms } from "./forms.js";
import { enableKeys } from "./keys.js";
import { goLive } from "./live.js";

enableForms();
enableKeys();
goLive();
