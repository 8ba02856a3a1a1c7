# The store of a solo developer's coding agent, with everyday prompts. Written and labelled by a language model that saw
# no code. It was only measured.
lessons:
  commit-style: "Write commit messages in Conventional Commits form with a subject under 60 characters."
  no-push-main: "Never push directly to main; work on a feature branch and open a pull request."
  pr-description: "Keep PR descriptions to a short summary and a 'How to test' section, and link the issue they close."
  squash-merge: "Squash-merge pull requests once CI is green and delete the branch afterwards."
  rebase-not-merge: "Bring a branch up to date by rebasing on main, never with a merge commit."
  lint-before-commit: "Run pnpm lint and pnpm typecheck before every commit."
  pnpm-only: "The Pitchside monorepo uses pnpm workspaces, so never install with npm or yarn."
  ask-new-deps: "Ask before adding a new dependency and say how large it is."
  react-pinned: "React is pinned to 18 because the calendar grid library crashes on React 19."
  node-version: "The project needs Node 22, and sharp fails to load under the system's Node 18."
  regression-test: "When fixing a bug, first write a failing test that reproduces it."
  real-db-tests: "API tests run against a real Postgres container, so do not mock the database."
  no-skip-tests: "Never skip or delete a failing test to get CI green."
  e2e-flaky: "The Playwright checkout spec is flaky in CI because the Stripe iframe loads slowly."
  e2e-selectors: "In end-to-end tests, find elements by role or label rather than CSS class."
  ci-cache: "GitHub Actions minutes are limited to 2,000 a month, so the e2e job runs only on PRs marked ready for review."
  migrations-generate: "Make schema changes in schema.ts and generate the migration with drizzle-kit; never edit a migration that has been applied."
  drop-column-two-step: "Drop or rename a column over two releases, because old instances keep running during a deploy."
  index-concurrently: "Indexes on the bookings table must be created concurrently, since it has four million rows."
  prod-readonly: "Query production data only through the read replica, and ask before any write."
  local-db-port: "Local Postgres runs in docker compose on port 5433, not 5432."
  seed-data: "pnpm db:seed resets the local database and creates three demo clubs with an admin login each."
  backups: "Nightly database dumps go to the pitchside-backups R2 bucket and are kept for 30 days."
  soft-delete: "Bookings are never deleted; cancelling one sets cancelled_at."
  tenant-scope: "Every query in the API must be filtered by club_id so that clubs cannot see each other's data."
  overlap-constraint: "Double bookings are prevented by the no_court_overlap exclusion constraint, whose violation should be returned as a 409."
  times-utc: "Store times in UTC and display them in the club's timezone, not the browser's."
  recurring-dst: "Recurring bookings are expanded in local time so that they keep their hour across daylight saving changes."
  money-cents: "Prices and all other money amounts are integers in cents, never floats."
  webhook-idempotent: "Stripe can deliver a webhook more than once, so handlers must dedupe on the event id."
  stripe-local: "To test payments locally, run stripe listen forwarding to localhost:4000/hooks/stripe."
  refund-policy: "Players get a full refund when they cancel at least 24 hours ahead, and club credit otherwise."
  stripe-connect: "Clubs are paid through Stripe Connect Express and the platform keeps a 2% application fee."
  deploy-staging-first: "Deploy to staging and run the smoke script before deploying to production on Fly.io."
  no-friday-deploy: "Do not release to production from Friday noon to Sunday night, when clubs are busiest."
  release-steps: "A release bumps the version in both apps' package.json, updates CHANGELOG.md and gets a vX.Y.Z tag."
  changelog-voice: "Write changelog entries for club managers in plain language, leaving out internal refactors."
  secrets-fly: "Secrets are set with fly secrets, and every new environment variable also goes in .env.example with a dummy value."
  worker-memory: "The worker machine has only 512 MB and gets OOM-killed when an export loads all rows at once."
  logs-where: "Production errors are in Sentry and request logs are in Axiom; fly logs shows only the last few minutes."
  no-pii-logs: "Never log players' email addresses or phone numbers."
  api-zod: "Validate the input of every API endpoint with a zod schema from packages/shared."
  api-v1-stable: "Do not change or remove response fields under /api/v1, because the clubs' kiosk tablets cannot be updated."
  cursor-pagination: "List endpoints use cursor pagination with a default of 50 items."
  auth-magic-link: "Login is by emailed magic link only, valid for 15 minutes, and the operator does not want passwords."
  jobs-pgboss: "Background and scheduled jobs run on pg-boss; do not bring in Redis."
  email-postmark: "Emails are sent through Postmark from React Email templates in packages/mail."
  mailpit: "In development, outgoing mail is caught by Mailpit at localhost:8025."
  ui-components: "Build UI from the existing shadcn components and Tailwind tokens, with no hard-coded colours."
  mobile-first: "Check player-facing pages at 375px wide, since most bookings are made on phones."
  ui-screenshot: "After a visual change, show before and after screenshots."
  i18n: "Every user-facing string goes through i18next with both English and Spanish translations."
  tanstack-query: "Fetch data in the web app with TanStack Query hooks, not useEffect."
  no-any: "Do not silence TypeScript errors with any or ts-ignore."
  few-comments: "Code comments should only explain why, never restate what the code does."
  refactor-separate: "Keep refactors in their own PR with no behaviour changes."
  plan-big-features: "For a large new feature, write a short plan in docs/plans and wait for approval before coding."
  readme-short: "Keep the README to setup steps only and put other documentation in docs/."
  csv-semicolon: "CSV exports use semicolons and a UTF-8 BOM because the Spanish clubs open them in Excel."
  uploads-r2: "Uploaded images go to R2 through presigned URLs and are limited to 5 MB."
held_out:
  - ["commit this and push", commit-style, lint-before-commit, no-push-main]
  - ["ok go on"]
  - ["add a notes field to the courts table, nullable text", migrations-generate]
  - ["a club in Tenerife says all their slots show an hour late in the confirmation page. can you fix", times-utc, regression-test]
  - ["open a PR for #212", pr-description, no-push-main]
  - ["whats the difference between Promise.all and allSettled again"]
  - ["CI is red again:\n\n  1) [chromium] > checkout.spec.ts:41:3 > pays for a court\n    TimeoutError: locator.fill: Timeout 30000ms exceeded.\n    waiting for frameLocator('iframe[name^=__privateStripeFrame]').getByLabel('Card number')\n  1 failed, 37 passed\n\ni didnt touch any of that", e2e-flaky, no-skip-tests]
  - ["ship it to prod", deploy-staging-first, no-friday-deploy]
  - ["main moved, update this branch and sort out the conflicts", rebase-not-merge]
  - ["no the other one"]
  - ["I want players to get a reminder email 2 hours before their game", jobs-pgboss, email-postmark, i18n, times-utc]
  - ["how many bookings did we have last month, per club?", prod-readonly, soft-delete]
  - ["getting ECONNREFUSED 127.0.0.1:5432 when i start the api", local-db-port]
  - ["lets cut 2.8.0", release-steps, changelog-voice, no-friday-deploy, deploy-staging-first]
  - ["the Book button is cut off on my iphone", mobile-first, ui-screenshot]
  - ["thanks, that works"]
  - ["upgrade all the outdated packages", pnpm-only, react-pinned]
  - ["someone paid once for a wallet top-up and got credited twice. two rows 3 secs apart, same payment_intent. find out why and fix it", webhook-idempotent, regression-test]
  - ["new endpoint: GET /coaches, lists the coaches of a club", api-zod, cursor-pagination, tenant-scope]
  - ["explain what this regex does ^(?:[01]\\d|2[0-3]):[0-5]\\d$"]
  - ["merge it when checks pass", squash-merge]
  - ["rename bookings.user_id to player_id everywhere", drop-column-two-step, migrations-generate, api-v1-stable]
  - ["Got this from a club:\n\nHi, we tried to download the full year of reservations for our accountant three times today. It says 'preparing your file' and then nothing ever arrives. A single month works fine. We need it by Thursday.\n\ncan you look into it", worker-memory, logs-where]
  - ["what did you change so far?"]
  - ["BookingForm.tsx is 900 lines, split it up", refactor-separate]
  - ["write tests for the waitlist routes", real-db-tests]
  - ["can we use framer motion for the drawer animation?", ask-new-deps, pnpm-only]
  - ["give me 5 name ideas for a padel podcast"]
  - ["let clubs upload their own logo on the settings page", uploads-r2, ui-components, i18n]
  - ["fix these\n\nsrc/routes/members.ts(88,14): error TS2345: Argument of type 'string | undefined' is not assignable to parameter of type 'string'.\nsrc/routes/members.ts(102,7): error TS18048: 'member' is possibly 'undefined'.", no-any]
  - ["try again"]
  - ["the day view query takes 3s, explain shows a seq scan on bookings. add an index?", index-concurrently, migrations-generate]
  - ["I'm thinking about tournaments. brackets, sign ups, entry fees, blocking courts automatically, the whole thing. lets get started on it", plan-big-features, money-cents]
  - ["im not getting the login email on localhost", mailpit, auth-magic-link]
  - ["how do i split a pane in tmux"]
  - ["add peak pricing, +15% after 6pm on weekdays", money-cents, times-utc]
  - ["are there any 500s in prod since this morning", logs-where]
  - ["yes do option 2"]
  - ["wipe my local db and give me some fresh data to click around in", seed-data, local-db-port]
  - ["implement the cancel flow for players, incl. giving the money back", refund-policy, soft-delete, money-cents, stripe-connect]
  - ["we need a MAPBOX_TOKEN in staging and prod, set that up", secrets-fly]
  - ["is a memory leak even possible in a garbage collected language? just curious"]
  - ["weekly class that was at 19:00 shows as 18:00 from oct 27 on??", recurring-dst, times-utc, regression-test]
  - ["add dark mode to the admin dashbaord", ui-components, ui-screenshot]
  - ["stop, undo that last edit"]
  - ["Sentry: PostgresError: conflicting key value violates exclusion constraint \"no_court_overlap\"\n  at createBooking (src/services/booking.ts:143)\n  at POST /api/v1/bookings\n14 events, 9 users. they just see Something went wrong", overlap-constraint, regression-test]
  - ["document how the permissions system works", readme-short]
  - ["which file has the router setup?"]
  - ["managers want to download their member list as a spreadsheet", csv-semicolon, worker-memory, tenant-scope]
  - ["add some debug logging around signup so we can see where people get stuck", no-pii-logs, logs-where]
  - ["rename tmp to nextSlot in that function"]
  - ["change the empty state text to 'No courts free, try another day'", i18n]
  - ["a club admin removed all their courts by accident yesterday, can we get them back?", backups, prod-readonly]
  - ["hmm why?"]
  - ["pnpm dev dies on the new laptop\nError: Could not load the \"sharp\" module using the darwin-arm64 runtime\nPossible solutions:\n- Please upgrade Node.js:\n    Found 18.16.0", node-version, pnpm-only]
  - ["add a playwright test for inviting a friend to a match", e2e-selectors]
  - ["write a bash one liner to find the biggest files in my Downloads folder"]
  - ["how do I try the checkout end to end on my machine? it stays on pending after I pay", stripe-local]
  - ["the availability response has both court and courtName, kinda redundant. drop one", api-v1-stable]
  - ["summarise this for me: 'The AGPL extends the GPL so that users who interact with the software over a network are entitled to receive its source, including any modifications made by the party running it.'"]
  - ["show the player's upcoming matches on the profile page, the endpoint already exists", tanstack-query, ui-components, mobile-first, i18n, times-utc]
  - ["run the full suite incl e2e on every push", ci-cache]
  - ["continue where you left off"]
  - ["a club is asking why they recieved less than the players paid, what do I tell them", stripe-connect]
  - ["people complain the sign in link is expired when they click it", auth-magic-link]
  - ["is sqlite's WAL mode the same idea as a journaling filesystem?"]
  - ["clean up expired holds every 10 min", jobs-pgboss]
  - ["slotMath.ts is hard to follow, add comments", few-comments]
  - ["I'm off for lunch, back in an hour"]
  - ["write up whats new since the last tag so i can send it to the clubs", changelog-voice]
