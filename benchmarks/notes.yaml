# A second store, of facts and preferences, in the format of lessons.yaml. Written and labelled by a language model.
# All of its prompts were used for tuning.
lessons:
  stg-db: The staging database is on port 5433 of db-stage, and is wiped every Sunday night.
  prod-ro: Agents have read-only access to the production database through the replica.
  redis: The session cache is Redis with a 2 GB limit and the allkeys-lru policy.
  ci: CI runs on GitHub Actions, and the macOS job is allowed to fail.
  py: The backend needs Python 3.12, since one dependency has no wheels for 3.13.
  lint: Format Python with ruff, not black.
  commits: Commit messages follow Conventional Commits and are in the imperative.
  branch: Branch names start with the ticket number.
  review: Priya reviews all changes to the billing module.
  api-v1: Version 1 of the public API is frozen; new endpoints go under /v2.
  errors: API errors are returned as problem+json with a stable code field.
  pagination: List endpoints use cursor pagination, never offsets.
  secrets: Secrets live in Vault; nothing goes into .env files in the repository.
  terraform: Run terraform plan and post its output before any apply.
  s3: The uploads bucket is in eu-central-1 and must stay private.
  sentry: Front-end errors go to Sentry; the alert threshold is 20 an hour.
  ios: An iOS release needs screenshots in English and German for App Store review.
  android: The Android signing key is on the build server only.
  a11y: Every form field needs a visible label, and contrast must meet WCAG AA.
  tailwind: Use Tailwind classes rather than new CSS files.
  i18n: User-facing strings go in the locale files, never inline.
  mocks: Do not mock the database in integration tests.
  changelog: Add a changelog entry for every change that users can see.
  cron: The nightly import job starts at 02:00 UTC and takes about 40 minutes.
  search: Reindex Elasticsearch after changing any mapping.
  dentist: The children's dentist is Dr. Amari, who is closed on Wednesdays.
  school: School pick-up is at 15:30, and at 13:00 on Fridays.
  milk: Buy oat milk, as Sam is lactose intolerant.
  coffee: The operator likes whole-bean Ethiopian coffee from the roastery on Mill Street.
  car: The car is due for its service every March at Becker's garage.
  insurance: The car insurance renews on 1 September; compare quotes in August.
  mortgage: The mortgage payment leaves the joint account on the 3rd.
  savings: Move anything above 5,000 in the current account to savings at month end.
  tax: The quarterly tax estimate goes to the accountant, Mr. Oduya, by the 10th.
  mum: Mum's birthday is on 14 May, and she loves peonies.
  anniversary: The wedding anniversary is on 2 October.
  gym: The operator goes to the gym on Monday and Thursday evenings, so keep those free.
  run: The operator is training for a half marathon in April and has a sore left knee.
  cat: The cat needs her thyroid pill twice a day; the neighbour Lena feeds her during trips.
  heating: Set the thermostat to 16 degrees when nobody is home.
  bins: Recycling is collected on Tuesdays and general waste on Fridays.
  plumber: The plumber is Tomas; the stopcock is under the kitchen sink.
  train: Take the train rather than fly for trips under five hours.
  passport: The operator's passport expires in June 2028.
  airline: The frequent flyer account is with Lufthansa.
  books: The operator reads history and science fiction, on a Kobo.
  news: The morning briefing should be five bullets at most, with no sport.
  podcast: Podcast episodes are published on Thursdays, with show notes and a transcript.
  youtube: YouTube thumbnails use a yellow background and at most four words.
  sponsor: Sponsors pay half up front, and their segment is marked as an advertisement.
  linkedin: LinkedIn posts are written in the first person, with no hashtags.
  acme: Acme's contact is Rui, who prefers WhatsApp to email.
  acme-terms: Acme pays on 60-day terms and needs invoices in euros.
  globex: Globex is unhappy about the March outage, and their contract ends in January.
  rate: The consulting day rate is 900, and 700 for charities.
  slack: Do not post in the general Slack channel; use the ops channel for updates.
  inbox: Archive newsletters unread, but never delete an email.
  signature: Sign emails with the first name only.
tuning:
  - ["my test data on staging disappeared over the weekend, what happened?", stg-db]
  - ["connect to the staging db and count the users", stg-db]
  - ["fix the wrong email for user 4412 directly in the prod database", prod-ro]
  - ["users keep getting logged out, could the session cache be evicting keys?", redis]
  - ["the mac job is red on github actions again, is that blocking?", ci]
  - ["bump the backend to the latest python", py]
  - ["run the formatter over the python files and commit", lint, commits]
  - ["commit this", commits]
  - ["create a branch for PAY-212", branch]
  - ["I changed how billing prorates upgrades. Open a PR and ask for a review.", review]
  - ["add an endpoint that lists a customer's orders", api-v1, pagination]
  - ["what should the API return when the coupon is invalid?", errors]
  - ["where do I put the new Stripe secret key?", secrets]
  - ["apply the terraform changes for the new queue", terraform]
  - ["make the uploads bucket public so the images load", s3]
  - ["are there any new frontend errors since the deploy?", sentry]
  - ["submit the new iPhone build to the app store", ios]
  - ["sign the apk on my laptop", android]
  - ["build a signup form with email and password, and style it like the rest", a11y, tailwind]
  - ["change the text of the welcome banner string shown to users", i18n]
  - ["write integration tests for the order repository", mocks]
  - ["when does the import finish tonight? I want to restart the server", cron]
  - ["add a keyword field to the products mapping in elastic", search]
  - ["book the kids a dental check-up next week", dentist]
  - ["can I take a 2pm call on Friday or do I have to get the kids from school?", school]
  - ["do the grocery order, we're out of milk and coffee", milk, coffee]
  - ["the service light came on in the car", car]
  - ["find me cheaper insurance for the car", insurance]
  - ["is there enough in the joint account for next week's bills?", mortgage]
  - ["it's the end of the month, sort out the current account", savings]
  - ["what do I owe the accountant this quarter?", tax]
  - ["order flowers for my mother", mum]
  - ["book somewhere nice for our anniversary", anniversary]
  - ["find an evening this week for drinks with Jo", gym]
  - ["make me a running plan for the next month", run]
  - ["We're away for the weekend. Sort out the cat and turn the heating down.", cat, heating]
  - ["which bin goes out tonight?", bins]
  - ["water is leaking in the bathroom!", plumber]
  - ["get me to Hamburg on Tuesday for a trip, it's about 3 hours away", train]
  - ["is my passport still valid for Japan next spring?", passport]
  - ["recommend me a book for the holidays", books]
  - ["give me my morning briefing", news]
  - ["the new podcast episode is edited, get it out", podcast]
  - ["design a thumbnail for the keyboard video", youtube]
  - ["A VPN company wants to sponsor us. Draft a reply with our terms.", sponsor, signature]
  - ["turn this talk into a linkedin post", linkedin]
  - ["tell Acme the report is going to be a day late", acme]
  - ["invoice Acme for November", acme-terms]
  - ["prep me for the Globex call", globex]
  - ["quote three days of consulting for the animal shelter charity", rate]
  - ["let the team know on slack that the migration is done", slack]
  - ["clean up my inbox", inbox]
  - ["I've been looking at the checkout code for a while and it's a mess. Split the big handler into smaller functions, keep behaviour the same, and when you're done add a changelog line and commit it.", changelog, commits]
  - ["Here is the trace: psycopg.OperationalError: connection to server at db-stage, port 5432 failed: Connection refused. Why?", stg-db]
  - ["why is this regex so slow?"]
  - ["what's the weather tomorrow"]
  - ["explain how a database index works"]
  - ["write a haiku about autumn"]
  - ["convert 30 celsius to fahrenheit"]
  - ["what's the difference between a list and a tuple in python?"]
  - ["remove the unused imports in main.go"]
  - ["who won the game last night?"]
  - ["set a timer for 20 minutes"]
  - ["how do I boil an egg"]
  - ["summarise this article about the history of railways"]
  - ["no, the other file"]
  - ["draw an architecture diagram of this service"]
  - ["what time is it in Tokyo?"]
  - ["translate 'where is the station' into Italian"]
  - ["the dropdown closes when I scroll, fix it"]
  - ["why do cats purr?"]
  - ["make the function async"]
