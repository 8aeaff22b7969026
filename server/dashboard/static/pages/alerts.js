import { renderAlertTable } from "../components/alert_table.js";
import { renderCard } from "../components/elements.js";
import { renderHeading, startPage } from "../components/layout.js";
import { fetchFirstItems, fetchItems } from "../lib/api.js";
import { LiveStream } from "../lib/live_stream.js";
import { Query } from "../lib/query.js";

const HISTORY_LENGTH = 200;

const openAlerts = new Query(() => fetchItems("/alerts", { state: "open" }));
const resolvedAlerts = new Query(async () => {
  // The open alerts come first in this list.
  const limit = stream.items.alerts.length + HISTORY_LENGTH;
  const alerts = await fetchFirstItems("/alerts", limit);
  return alerts.filter((alert) => alert.resolved !== null);
});
const stream = new LiveStream(["alerts"], {
  onEvent() {
    openAlerts.refresh();
    resolvedAlerts.refresh();
  },
});

function renderContent() {
  return [
    renderHeading({ title: "Alerts", subtitle: "Times are in each site’s time zone" }),
    renderCard({ title: "Open" }, renderAlertTable(openAlerts, "No alert is open.")),
    renderCard(
      { title: "Resolved", subtitle: `The newest ${HISTORY_LENGTH}` },
      renderAlertTable(resolvedAlerts, "No alert has been resolved yet."),
    ),
  ];
}

startPage({ renderContent, initialize: () => stream.start(), stream });
