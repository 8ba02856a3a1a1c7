# Agent lessons and task prompts. Written and labelled by a language model: each prompt lists the lessons that an
# agent should have in mind for it, and many list none. Both parts were used in choosing the weights of
# injection, `held_out` last.
lessons:
  prices: Never quote prices in a first email to a prospect.
  followup: Wait three business days before following up on an unanswered sales email.
  unsubscribe: When a lead asks to unsubscribe, mark them do-not-contact in the CRM the same day.
  crm-dupes: Search the CRM by company domain before creating a contact, to avoid duplicates.
  discount: Discounts above 15% need the founder's sign-off before they go into a proposal.
  demo: Book product demos for 30 minutes and attach the agenda to the invitation.
  refund: Refunds over $100 must be confirmed by a person before they are issued.
  chargeback: Answer a chargeback within five days and include the delivery confirmation.
  invoice-po: Invoices to Harbor Bakery must carry their purchase order number or they go unpaid.
  vat: Do not charge VAT to EU business customers who have a valid VAT id.
  receipts: File expense receipts under the month of purchase, not the month of reimbursement.
  bank-change: Confirm any change of a supplier's bank details by phone before paying them.
  payroll: Payroll has to be submitted by the 25th, or salaries arrive late.
  reconcile: Reconcile Stripe payouts against the bank statement net of fees.
  pnpm: Use pnpm, not npm, to install packages in the web repository.
  tests: Run the whole test suite before every commit.
  force-push: Never force-push to main; revert with a new commit instead.
  migration: Take a database snapshot before running a schema migration in production.
  friday: No production deploys on Friday afternoons.
  flags: Ship risky features behind a feature flag that is off by default.
  flaky: The checkout end-to-end test is flaky when run in parallel; run it with one worker.
  pr-size: Keep pull requests under 400 changed lines and describe how they were tested.
  lockfile: Commit the lock file together with any dependency upgrade.
  utc: Store timestamps in UTC and convert only for display.
  logs: Mask customers' email addresses before writing them to application logs.
  retry: The shipping API rate-limits at 60 requests a minute; back off on 429.
  docker: Build Docker images for linux/amd64, since the servers cannot run arm64 ones.
  tls: Renewing the TLS certificate needs an nginx reload afterwards.
  disk: When the server's disk fills up, prune old Docker images before touching any logs.
  backup: Test a restore from the nightly backup once a month.
  dns: Lower the DNS TTL a day before moving a domain to a new host.
  oncall: Page the on-call engineer only for outages that customers can see.
  postmortem: Write incident postmortems without blame and within two days.
  aisle: The operator prefers aisle seats and refuses red-eye flights.
  hotel: Book refundable hotel rates within walking distance of the venue.
  visa: Check visa requirements at least six weeks before an international trip.
  mornings: Do not schedule meetings before 10:00; mornings are for focused work.
  timezone: State the time zone in every meeting proposal sent to someone abroad.
  buffer: Leave 15 minutes between back-to-back calls.
  vegetarian: Dana is vegetarian and allergic to nuts; check the menu before reserving a restaurant.
  gifts: Client gifts are capped at $50 per person.
  tone: Write to customers in plain language, without exclamation marks or emoji.
  apology: When a customer is angry, apologise once and then give a concrete next step.
  escalate: Escalate any support ticket that mentions a lawyer or legal action to the operator.
  password: Support never resets a password over chat; send the self-service reset link.
  gdpr: Complete a customer's request to delete their personal data within 30 days.
  sla: Enterprise support tickets get a first reply within four hours.
  newsletter: Send the newsletter on Tuesday mornings, after a test send to the team.
  images: Use only licensed images in blog posts and credit the photographer.
  seo: Keep blog titles under 60 characters so that search engines do not cut them.
  competitors: Do not name competitors in social media posts.
  british: Marketing copy uses British spelling.
  sources: Cite a primary source for every statistic in a research report.
  summary: Start weekly reports with the three most important numbers.
  csv: Export CSV files as UTF-8 with a BOM, or Excel garbles accented names.
  charts: Start the y-axis of bar charts at zero.
  scrape: Respect robots.txt and wait two seconds between requests when scraping.
  nda: Get a signed NDA before sharing the roadmap with a partner.
  renewal: Flag contracts that renew automatically 60 days before their notice deadline.
  hiring: Send rejected job candidates a personal note within a week of the interview.
tuning:
  - ["Draft an introductory email to the new prospect at Maple Dental.", prices]
  - ["Jordan hasn't answered my sales pitch from yesterday. Should we nudge him?", followup]
  - ["Add the people from the trade fair list to the CRM.", crm-dupes]
  - ["The customer wants her $240 back for the broken grinder. Handle it.", refund]
  - ["Prepare this month's invoice for Harbor Bakery.", invoice-po]
  - ["Our packaging supplier wrote that they have a new IBAN. Pay their open bill.", bank-change]
  - ["Match last week's Stripe payouts with what arrived in the account.", reconcile]
  - ["Install the date-fns package in the web repo.", pnpm, lockfile]
  - ["The last commit on main broke the build. Get rid of it.", force-push]
  - ["Add a column to the orders table and roll it out to production.", migration]
  - ["CI failed on the checkout e2e test again. Find out why.", flaky]
  - ["Add a created_at field to the comments model.", utc]
  - ["Write a script that fetches tracking status for 5000 parcels from the shipping API.", retry]
  - ["The cert for shop.example.com expires tomorrow. Renew it.", tls]
  - ["We are moving the website to another hosting provider next week. Plan the cutover.", dns]
  - ["Find me a flight to Boston for the 12th.", aisle]
  - ["Set up a call with the Singapore distributor next week.", timezone, mornings]
  - ["Pick a place for dinner with Dana on Thursday.", vegetarian]
  - ["Reply to this furious customer whose order arrived late twice.", apology, tone]
  - ["A user in the chat says he is locked out and wants a new password.", password]
  - ["Get the December newsletter ready to go out.", newsletter]
  - ["Write a tweet comparing us with the other scheduling apps.", competitors]
  - ["Put together a research report on the market for e-bikes.", sources]
  - ["Export the customer list so that accounting can open it in Excel.", csv]
  - ["Collect the product prices from these three shop websites with a crawler.", scrape]
  - ["The partner at Nordwind asked to see our plans for next year.", nda]
  - ["What is the capital of Mongolia?"]
  - ["Thanks, that looks good."]
  - ["Translate this poem into Spanish."]
  - ["Rename the variable foo to total in utils.py."]
  - ["How many days are there until Easter?"]
  - ["Explain the difference between a mutex and a semaphore."]
  - ["Order more printer paper for the office."]
  - ["Continue where you left off."]
  - ["Summarise the attached podcast episode about Roman history."]
  - ["Change the colour of the login button to green."]
  - ["Give me a recipe for banana bread."]
  - ["Which of my emails from today are unread?"]
  - ["Play some quiet music."]
  - ["List the files in the downloads folder."]
held_out:
  - ["A lead replied: stop emailing me. Deal with it.", unsubscribe]
  - ["Write the proposal for Kestrel Labs with 20% off the annual plan.", discount]
  - ["Schedule a demo for the people at Orchard Books.", demo, mornings]
  - ["The bank says that a cardholder disputed order 7731. Respond to the chargeback.", chargeback]
  - ["Bill the agency in Berlin for the workshop; they sent their VAT number.", vat]
  - ["Sort these taxi and lunch receipts into the books.", receipts]
  - ["When do I have to run salaries this month?", payroll]
  - ["Commit your changes to the parser.", tests]
  - ["It's Friday 4 pm. Deploy the new pricing page.", friday]
  - ["Release the experimental recommendation engine to a few users first.", flags]
  - ["Open a PR for the big refactoring of the billing module.", pr-size]
  - ["Upgrade React to the latest version.", lockfile, pnpm]
  - ["Add debug logging to the signup handler that shows who registered.", logs]
  - ["Build the container image on my MacBook and push it to the server.", docker]
  - ["The VPS reports no space left on device.", disk]
  - ["Are our backups actually usable?", backup]
  - ["The internal wiki is slow tonight. Should we wake the on-call person?", oncall]
  - ["Write up what happened in yesterday's outage.", postmortem]
  - ["Find somewhere to stay for the conference in Vienna.", hotel]
  - ["I am travelling to Vietnam in March. What do I need to arrange?", visa, aisle, hotel]
  - ["Fit four interview calls into Wednesday afternoon.", buffer]
  - ["Choose holiday presents for our ten biggest clients.", gifts]
  - ["This ticket says that their attorney will be in touch.", escalate]
  - ["A customer in France wants her account and all her data erased.", gdpr]
  - ["Triage the support queue and tell me which enterprise tickets are urgent.", sla]
  - ["Publish the blog post about onboarding and find a header photo for it.", images, seo]
  - ["Write the marketing copy for the spring landing page.", british]
  - ["Prepare the weekly report for the team.", summary]
  - ["Make a bar chart of revenue by quarter.", charts]
  - ["Go through our vendor contracts and see which ones are coming up for renewal.", renewal]
  - ["We are not hiring Priya after all. Let her know.", hiring]
  - ["What is 17% of 2340?"]
  - ["Good morning!"]
  - ["Tell me a joke about penguins."]
  - ["Convert this YAML to JSON."]
  - ["Who won the World Cup in 2014?"]
  - ["Why does this regex not match a trailing newline?"]
  - ["Turn off the lights in the living room."]
  - ["Yes, go ahead."]
  - ["Recommend a science fiction novel."]
  - ["Fix the typo in the README heading."]
  - ["What will the weather be like tomorrow?"]
  - ["Sort this list of names alphabetically."]
  - ["How do I repot a monstera?"]
  - ["Show me what you did in the last hour."]
  - ["Explain how public key cryptography works."]
