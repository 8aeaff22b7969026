// Step 4: shows the certificate, and saves it and the tally as files.
import { postForBlob } from "/shared/api.js";
import { getElement } from "/shared/dom.js";
import { callRoute, showError } from "./device.js";

const URL_LIFETIME_MS = 60_000;
const stylesheet = new CSSStyleSheet();
const root = getElement("certificate").attachShadow({ mode: "open" });
root.adoptedStyleSheets = [stylesheet];

function downloadFile(name, blob) {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(blob) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), URL_LIFETIME_MS);
}

export function readCertificateOptions() {
  return { target: Number(getElement("target").value), includeImages: getElement("include-images").checked };
}

/** Shows the route's `certificate`. `onOptionChange` loads it again. */
export function showCertificate(certificate, recordingId, onOptionChange) {
  stylesheet.replaceSync(certificate.stylesheet);
  // The device renders this markup with every name escaped.
  root.innerHTML = certificate.body;
  getElement("target").onchange = onOptionChange;
  getElement("include-images").onchange = onOptionChange;
  getElement("print").onclick = () => window.print();
  getElement("download").onclick = () =>
    downloadFile(certificate.fileName, new Blob([certificate.page], { type: "text/html" }));
  getElement("download-tally").onclick = () =>
    callRoute("tally", { id: recordingId }, { send: postForBlob })
      .then((blob) => downloadFile(`tally-${recordingId}.csv`, blob))
      .catch(showError);
}
