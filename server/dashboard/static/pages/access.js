import { renderCard, renderQuery, renderTable } from "../components/elements.js";
import {
  getSiteName,
  isAdmin,
  isUnlimitedAdmin,
  renderAdminOnly,
  renderHeading,
  startPage,
} from "../components/layout.js";
import { renderTokensCard, tokensQuery } from "../components/tokens_card.js";
import { renderUsersCard, usersQuery } from "../components/users_card.js";
import { fetchFirstItems } from "../lib/api.js";
import { formatDateAndTime, formatUtcOffset } from "../lib/format.js";
import { html, nothing } from "../lib/html.js";
import { Query, refreshPeriodically } from "../lib/query.js";

const AUDIT_LENGTH = 100;
const AUDIT_REFRESH_INTERVAL_MS = 5_000;
const AUDIT_COLUMNS = [
  {
    label: "Time",
    className: "time",
    render: (entry) => `${formatDateAndTime(entry.time)} ${formatUtcOffset(entry.time)}`,
  },
  { label: "By", className: "name", render: (entry) => entry.actor },
  { label: "Action", render: (entry) => html`<code>${entry.action}</code>` },
  {
    label: "Site",
    className: "name",
    render: (entry) => (entry.site === null ? "" : getSiteName(entry.site)),
  },
  { label: "Detail", className: "text", render: (entry) => entry.detail },
];

const auditQuery = new Query(() => fetchFirstItems("/audit", AUDIT_LENGTH));

function renderContent() {
  if (!isAdmin()) return renderAdminOnly();
  const renderEntries = (entries) => renderTable(AUDIT_COLUMNS, entries, { className: "stacked" });
  return [
    renderHeading({ title: "Access" }),
    isUnlimitedAdmin() ? renderUsersCard() : nothing,
    renderTokensCard(),
    renderCard(
      { title: "Audit log", subtitle: `The newest ${AUDIT_LENGTH} changes` },
      renderQuery(auditQuery, renderEntries, "Nothing has been changed yet."),
    ),
  ];
}

function initialize() {
  if (!isAdmin()) return;
  if (isUnlimitedAdmin()) usersQuery.load();
  tokensQuery.load();
  auditQuery.load();
  refreshPeriodically([auditQuery], AUDIT_REFRESH_INTERVAL_MS);
}

startPage({ renderContent, initialize });
