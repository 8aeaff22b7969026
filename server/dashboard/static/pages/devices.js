import { needsAttention, renderDeviceTable } from "../components/device_table.js";
import { LOADING, renderCard, renderCsvLink, renderEmpty } from "../components/elements.js";
import { getSiteName, renderHeading, startPage } from "../components/layout.js";
import { formatCount, formatQuantity } from "../lib/format.js";
import { html } from "../lib/html.js";
import { LiveStream } from "../lib/live_stream.js";
import { getParameter, setParameters } from "../lib/location.js";
import { requestUpdate } from "../lib/view.js";

const stream = new LiveStream(["devices"]);

function matchesSearch(device, searchText) {
  const names = [getSiteName(device.site), device.site, device.device];
  const fields = [...names, device.status, device.version, device.settings_digest, device.sync_state];
  return fields.join(" ").toLowerCase().includes(searchText.toLowerCase());
}

function changeSearch(event) {
  setParameters({ search: event.target.value || null });
  requestUpdate();
}

function renderDevices(devices) {
  if (devices.length === 0) return renderEmpty("No device has connected, and no site lists a door.");
  const searchText = getParameter("search") ?? "";
  const matches = devices.filter((device) => matchesSearch(device, searchText));
  return matches.length ? renderDeviceTable(matches) : renderEmpty(`No device matches “${searchText}”.`);
}

function renderContent() {
  const { devices } = stream.items;
  if (devices === null) return LOADING;
  const controls = html`
    <input
      type="search"
      aria-label="Search"
      placeholder="Site, device or version"
      value=${getParameter("search") ?? ""}
      @input=${changeSearch}
    />
    ${renderCsvLink("/devices")}
  `;
  const subtitle = `${formatQuantity(devices.length, "device")}, ${formatCount(devices.filter(needsAttention).length)} with a fault`;
  return [
    renderHeading({ title: "Devices", subtitle, controls }),
    renderCard(
      { title: "Status", subtitle: "Faults first. Times are in each site’s time zone" },
      renderDevices(devices),
    ),
  ];
}

startPage({ renderContent, initialize: () => stream.start(), stream });
