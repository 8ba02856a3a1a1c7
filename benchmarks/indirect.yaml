# A third store, whose prompts often need an inference to connect them with a memory. Written and labelled by a
# language model that saw no code. `held_out` was only measured.
lessons:
  pnpm-only: "The web repo uses pnpm, so never install packages there with npm or yarn, which leave a second lockfile."
  python-uv: "Python projects manage their environments and dependencies with uv, not pip or poetry."
  no-force-push: "Never force-push or rebase a branch that someone else has committed to; merge main into it instead."
  commit-style: "Commit messages are imperative, under 60 characters, and carry no emoji or conventional-commit prefix."
  draft-prs: "Open pull requests as drafts and put the Linear ticket number in the title."
  regression-test-first: "When fixing a bug in the app, first write a test that fails because of it."
  flaky-tests: "Do not skip a flaky test or wrap it in retries; find the race or shared state behind it."
  money-cents: "Amounts of money are stored and calculated as integer cents in our code, never as floats."
  utc-timestamps: "The app stores all times in UTC and converts them to the clinic's time zone only when displaying or scheduling."
  api-v1-frozen: "Fields in the public v1 API may be added but never renamed or removed, because partner integrations depend on them."
  generated-client: "The files in packages/api-client are generated, so edit openapi.yaml and regenerate instead of changing them by hand."
  feature-flags: "New customer-facing features ship behind a PostHog flag that is off by default."
  no-pii-logs: "Pet owners' names, emails and phone numbers must never reach logs or Sentry; record their IDs instead."
  drop-columns-later: "Dropping or renaming a database column takes two releases: stop using it first, then remove it in a later migration."
  index-concurrently: "Build indexes on the appointments table with CONCURRENTLY, since a plain CREATE INDEX once locked bookings for nine minutes."
  no-friday-deploys: "No production deploys after noon on Friday unless they fix an outage."
  terraform-only: "Change AWS resources through Terraform and show me the plan before applying; no edits in the console."
  eu-data: "Customer data must stay in the EU, with Frankfurt as the primary region and Ireland for backups."
  secrets-store: "API keys and passwords live in 1Password and reach services through SSM, never through committed env files or Slack."
  read-replica: "Run ad hoc queries and reports against the read replica, not the primary production database."
  restore-to-new: "Restore database backups into a fresh instance and copy over what is needed, never on top of the live one."
  staging-fake-data: "Staging holds only synthetic data from the seed script; production dumps must not be copied there."
  dns-cloudflare: "Our DNS is hosted at Cloudflare, and the old Route 53 zone is unused, so editing it does nothing."
  paging-policy: "Only page me at night when booking or login is down; all other alerts go to the ops channel."
  status-page: "Post to the status page within ten minutes of any outage that customers can notice."
  log-retention: "Audit logs have to be kept for two years, while ordinary application logs can be deleted after 30 days."
  ci-runner-disk: "When the self-hosted CI runner fills its disk, the cause is the Docker build cache, so prune that before enlarging the volume."
  discount-cap: "Never offer more than 15 percent off without my approval, and only in exchange for annual prepayment."
  per-location-pricing: "We charge per clinic location with unlimited staff: 89 euros a month on Standard and 149 on Pro."
  cold-email-style: "Cold outreach emails are plain text, under 100 words, and end with a single question."
  follow-up-limit: "Stop following up with a prospect after three unanswered messages and mark them dormant."
  hubspot-dedupe: "Search HubSpot by email domain before creating a company or contact, because imports have made many duplicates."
  no-roadmap-dates: "Never give customers or prospects a delivery date for a feature that has not shipped."
  demo-slots: "Sales demos are 30 minutes long and get booked only on Tuesday or Thursday afternoons."
  no-soc2: "We have no SOC 2 or ISO 27001 certification, so answer security questionnaires with the pen test summary and never imply otherwise."
  trial-extension: "A free trial may be extended once, by 14 days, without asking me."
  contract-redlines: "Any change to the liability or indemnity clauses of a customer contract goes to our lawyer before we respond."
  newsletter-consent: "The newsletter goes only to people who double opted in, never to trade show lists or scraped leads."
  logo-permission: "Get written permission before using a customer's name, logo or quote in marketing."
  refund-limit: "Support may refund up to 150 euros on its own, and anything larger needs my sign-off."
  refund-credit-note: "Every customer refund needs a credit note in Xero linked to the original invoice."
  support-tone: "When answering a complaint, apologise once, say what we will do, and never write 'sorry for any inconvenience'."
  german-formal: "Write to German and Austrian clinics in German, using the formal Sie."
  verify-owner: "Before resetting two-factor authentication or changing an account's owner, verify the request by calling the clinic's number on file."
  erasure-requests: "GDPR erasure requests go into the privacy register and must be completed within 30 days, keeping only invoices."
  cancel-gracefully: "When a customer cancels, ask once for the reason and send their data export, without any retention pitch."
  sms-sender-id: "Missing SMS reminders in Belgium are usually due to carriers rejecting custom sender names, so switch the clinic to a numeric sender."
  oakfield-escalate: "Oakfield Vets is our largest account, and I want to be told at once about any ticket or complaint from them."
  feature-requests: "Record customers' feature requests as votes on the Canny board rather than as Linear tickets."
  reverse-charge: "Invoices to businesses in other EU countries carry no VAT and need the reverse-charge note and a VAT number checked in VIES."
  stripe-fees: "Book Stripe payouts as gross revenue with the fees as a separate expense, not as one net amount."
  closed-periods: "Never edit transactions in a quarter whose VAT return has been filed; post a correction in the current period."
  personal-spend: "Personal purchases made on the company card go to the director's loan account, not to expenses."
  capitalise-equipment: "Equipment costing more than 450 euros is booked as a fixed asset and depreciated over five years."
  overdue-invoices: "Chase unpaid invoices at 7 and 21 days overdue, and never suspend a clinic for non-payment without asking me."
  bank-detail-changes: "If a supplier sends new bank details, confirm them by phone on a number we already had before paying."
  payments-draft-only: "Agents may prepare outgoing bank transfers as drafts, but only I release them."
  annual-deferred: "Revenue from prepaid annual plans is deferred and recognised in twelve monthly parts."
  meal-receipts: "A business meal needs an itemised receipt with the attendees and purpose noted before it is booked."
  mrr-definition: "MRR figures exclude trials, setup fees and SMS top-ups, and are counted after discounts."
  primary-sources: "For market figures and statistics, link the original source and give its year rather than quoting blogs that repeat it."
  comparison-format: "When comparing tools or vendors, give me at most three options in a table with your pick stated first."
  competitor-ethics: "Research competitors from public material only, and never sign up or contact them while posing as a clinic."
  paper-quality: "When summarising a scientific study, state its sample size, its funder and whether it was peer reviewed."
  investor-update: "The monthly investor update opens with cash, runway and MRR, and puts bad news before good."
  blog-voice: "Blog and LinkedIn posts use British spelling, with no exclamation marks or hashtags."
  aisle-seat: "On flights I want an aisle seat and no departure before 8 in the morning."
  train-first: "From home in Utrecht I take the train rather than fly whenever the journey is under six hours."
  hotel-prefs: "For work trips, book refundable hotel rooms under 180 euros a night within walking distance of the venue."
  family-lodging: "On family holidays we stay in an apartment or house with a kitchen and two bedrooms, not a hotel."
  rental-car: "Rent automatic cars only, and decline the excess insurance because my Amex covers it."
  passport-expiry: "My passport expires next March, so check the validity rules before booking any trip outside the EU."
  flying-blue: "Add my Flying Blue number to every KLM, Air France or Delta booking."
  school-holidays: "Family trips must fall within the school holidays, as the school grants no extra days off."
  focus-mornings: "Keep my weekday mornings free of meetings and calls until 11."
  wednesday-pickup: "I collect the kids on Wednesdays at 14:30 and cannot take appointments for the rest of that day."
  nut-allergy: "My daughter is allergic to peanuts and cashews, so check any food ordered or planned for her."
  partner-vegetarian: "My partner is vegetarian and eats no fish either, so shared meals and restaurants need a proper meat-free main."
  weeknight-cooking: "Weeknight dinners should take no more than 30 minutes to cook."
  grocery-order: "Order groceries from Picnic for Saturday morning delivery, choosing own brands for everything except coffee."
  dog-food: "The dog is on a prescription kidney diet and must not be given other food or treats."
  dog-sitter: "When the whole family is away overnight, the dog stays with our usual sitter, who needs three weeks' notice, and never in kennels."
  boiler-contract: "The boiler is under a service contract with Warmtehuis, so call them for heating or hot water faults rather than a plumber."
  tradespeople-quotes: "Get two written quotes for any work on the house likely to cost over 500 euros."
  ev-charging: "Charge the car between 23:00 and 07:00, when our electricity is cheapest, and only to 80 percent except before long drives."
  mum-gifts: "My mother dislikes gadgets and cut flowers, and prefers books, garden plants or outings as presents."
  no-auto-renew: "Never let household insurance, energy or internet contracts renew automatically; compare prices a month before they end."
  knee-running: "Because of my left knee, exercise plans should have no jumping and no running on consecutive days."
  kids-photos: "Photos of my children are never posted publicly, only shared in the private family album."
  library-first: "Check whether the city library has a book before buying it for me, and otherwise get the e-book."
tuning:
  - ["add date-fns to the web app", pnpm-only]
  - ["the billing branch that me and the freelancer are both on is 40 commits behind main, get it up to date", no-force-push]
  - ["commit what's staged", commit-style]
  - ["calendar.spec.ts fails about one run in five and passes when I rerun it. getting really tired of this, make it stop", flaky-tests]
  - ["Since the clocks went back, the app has been sending reminders an hour early for the Lisbon clinic. Find the bug and fix it.", utc-timestamps, regression-test-first]
  - ["the Booking type in api-client is missing the notes field, add it", generated-client]
  - ["add some debug logging to the reminder sender so we can see who each message went to", no-pii-logs]
  - ["filtering appointments by vet_id does a seq scan, can you add an index", index-concurrently]
  - ["we need an s3 bucket for the xray images clinics upload", terraform-only, eu-data]
  - ["got a new twilio token, where do i put it so the worker picks it up?", secrets-store]
  - ["A receptionist bulk deleted all of next week's appointments by accident. Can we get them back from last night's snapshot?", restore-to-new]
  - ["point the help subdomain at the new docs site, they want a CNAME", dns-cloudflare]
  - ["booking page is 502ing for everyone!! three clinics have called already", status-page]
  - ["builds failing with 'no space left on device' again", ci-runner-disk]
  - ["Riverside has 4 practices and wants Pro. They say they'll sign this week if we knock a quarter off. Put a quote together.", discount-cap, per-location-pricing]
  - ["draft a first email to the independent vet practices in Munich, none of them have heard of us", cold-email-style, german-formal]
  - ["put these 60 badge scans from the vet expo in the crm and add them to the mailing list", hubspot-dedupe, newsletter-consent]
  - ["Harbour Animal Clinic would like to see the product next week, send them a few times", demo-slots]
  - ["hilltop's trial ends tomorow and they've barely had time to look, they're asking for a bit longer", trial-extension]
  - ["send the october product news to everyone we have an address for", newsletter-consent]
  - ["we charged Parkside twice, 298 each time. give them their money back for the second one", refund-limit, refund-credit-note]
  - ["Oakfield just wrote in, pretty annoyed that their reports have been blank since Monday. Handle it.", oakfield-escalate, support-tone]
  - ["practice manager got a new phone and cant get past the authenticator code, can you let her back in", verify-owner]
  - ["a former user wants us to delete everything we hold on her", erasure-requests]
  - ["clinic in ghent says their clients arent getting the texts", sms-sender-id]
  - ["raise the first invoice for the new clinic in Lyon, 2 locations on standard", reverse-charge, per-location-pricing]
  - ["just noticed a hosting bill from february was entered with the wrong vat rate, can you change it", closed-periods]
  - ["new macbook for the office, 2,399. receipt's in the inbox, put it in xero", capitalise-equipment]
  - ["The design agency says they've switched banks, new IBAN is in their email. Please pay their September bill today.", bank-detail-changes, payments-draft-only]
  - ["Brookside paid for the whole year up front, how does that go in the books", annual-deferred]
  - ["whats our mrr at right now", mrr-definition]
  - ["how many vet practices are there in europe and what do they spend on software? need it for the deck", primary-sources]
  - ["I want to know what PawDesk charges and what their onboarding looks like. The pricing page only says contact sales. See what you can get.", competitor-ethics]
  - ["write a linkedin post about us hitting 300 clinics", blog-voice]
  - ["book me on the klm to madrid on the 12th, back on the 14th", aisle-seat, flying-blue]
  - ["need a room in milan for the trade fair, 2 nights", hotel-prefs]
  - ["Thinking of a week in Portugal with the four of us sometime in spring. Suggest some dates and places to stay.", family-lodging, school-holidays, dog-sitter]
  - ["anything i need to arrange to get into singapore in december? visa etc", passport-expiry]
  - ["find an hour with the accountant next week", focus-mornings, wednesday-pickup]
  - ["can you move my dentist appointment to wednesday around 4", wednesday-pickup]
  - ["order thai for all of us tonight", nut-allergy, partner-vegetarian]
  - ["find a bakery that can do a unicorn cake for my daughters birthday", nut-allergy]
  - ["get some chews for the dog, whatever has good reviews", dog-food]
  - ["no hot water and the radiators are cold, get someone out", boiler-contract]
  - ["car's plugged in, driving to the alps tomorrow so make sure its ready", ev-charging]
  - ["letter from the home insurer says the policy rolls over on 1 dec, do i need to do anything", no-auto-renew]
  - ["pick a few pics of the kids at the beach and put them on my instagram", kids-photos]
  - ["fresh clone of the web repo, get the deps installed and start the dev server", pnpm-only]
  - ["attach the full booking form payload to the sentry event when validation fails", no-pii-logs]
  - ["postmark wants a dkim record added before it'll verify our domain", dns-cloudflare]
  - ["Q1 is already filed but I've found a Stripe payout in March that went in as just the net amount. Sort it out please.", closed-periods, stripe-fees]
  - ["20 min hiit workout i can do in the living room", knee-running]
  - ["get me a copy of Piranesi, everyone keeps recommending it", library-first]
  - ["whats the difference between useMemo and useCallback"]
  - ["where in the codebase do we check the session cookie?"]
  - ["this function is way too nested, flatten it with early returns"]
  - ["list the open pull requests, oldest first"]
  - ["what port does postgres listen on by default"]
  - ["how do i split a pane in tmux again"]
  - ["Summarise the transcript of this morning's sales call. Mostly I want to know who was on it and what they use today."]
  - ["what was the open rate on the last newsletter"]
  - ["how many support tickets did we close last week"]
  - ["what does 'Feierabend' mean"]
  - ["download last month's bank statement as a pdf"]
  - ["whats 17.5% of 2340"]
  - ["I'm reading a book about the Hanseatic League and have lost the thread. Why did it decline? A paragraph is enough."]
  - ["weather in paris tomorrow?"]
  - ["how do you say 'the bill please' in portuguese"]
  - ["whats on my calendar today"]
  - ["how do i get red wine out of a linen shirt"]
  - ["My son needs help with adding fractions and I'm explaining it badly. How would you put it to a nine year old?"]
  - ["how often should you descale a coffee machine"]
  - ["wiper blades on the car are squeaking, can i swap them myself"]
  - ["ok carry on where you left off"]
  - ["my laptop fan is going mad, whats the shortcut for activity monitor"]
held_out:
  - ["set up a new python project for the csv cleanup script, it'll need pandas and httpx", python-uv]
  - ["looks good, commit it and open a PR", commit-style, draft-prs]
  - ["search crashes when the pet name has an apostrophe in it. pls fix", regression-test-first]
  - ["write a helper that works out the prorated charge when a clinic upgrades mid month", money-cents]
  - ["rename pet_type to species in the /v1/patients response", api-v1-frozen, generated-client]
  - ["Let's build the waitlist. Owners should be able to join from the booking page when a day is full, and the receptionist sees who's waiting.", feature-flags]
  - ["get rid of the fax_number column on clinics, its only shown on one internal admin screen", drop-columns-later]
  - ["its friday 4pm and i want the new footer live before the weekend, ship it", no-friday-deploys]
  - ["bump the rds instance up one size", terraform-only]
  - ["quick sql on prod: how many bookings did each clinic get last month", read-replica]
  - ["staging is so empty its useless for testing, fill it with something realistic", staging-fake-data]
  - ["set up an alert for when the export queue goes over 500 jobs", paging-policy]
  - ["we're paying a fortune to store old logs. which ones can go?", log-retention]
  - ["Which hosted search service should we use for the patient records? Algolia, Typesense, something else?", comparison-format, eu-data]
  - ["lead is asking what it'd cost for one surgery with 12 staff", per-location-pricing]
  - ["still nothing from the Meadow Lane lead, nudge them again?", follow-up-limit]
  - ["prospect wants to know when the lab integration will be ready. can we just say Q2", no-roadmap-dates]
  - ["Their IT guy sent over a spreadsheet asking about our certifications, encryption and where the data is hosted. Fill in what you can.", no-soc2, eu-data]
  - ["The chain sent our MSA back with the liability cap struck out. Otherwise it looks fine to me. Draft a reply?", contract-redlines]
  - ["that nice thing Willow Vets said on the call, stick it on the homepage as a testimonial", logo-permission]
  - ["ticket 4412 is furious about how slow the calendar was yesterday, write something back", support-tone]
  - ["reply to the vienna clinic and explain how to change their opening hours", german-formal]
  - ["Someone emailed from a gmail address saying he's bought the practice and needs the admin account moved over to him.", verify-owner]
  - ["The Hamburg practice is leaving at the end of the month. Answer their email and close things off.", cancel-gracefully, german-formal]
  - ["customer asks if we could add colour coding by vet and when they might get it", feature-requests, no-roadmap-dates]
  - ["4,212.60 came in from stripe this morning, reconcile it", stripe-fees]
  - ["oops paid for the kids swimming lessons with the business visa", personal-spend]
  - ["who hasn't paid us yet? send reminders", overdue-invoices]
  - ["pay the office rent", payments-draft-only]
  - ["expense yesterdays lunch with the reseller, 86 euro", meal-receipts]
  - ["time for the monthly email to the investors, do a first draft", investor-update, mrr-definition]
  - ["find me a decent e-signature tool, docusign is too pricey", comparison-format]
  - ["tldr this paper on text reminders and missed appointments", paper-quality]
  - ["Turn the Willow Vets interview into a case study for the blog.", blog-voice, logo-permission]
  - ["I need to be in Paris for the vet congress on the 6th and 7th. Sort out getting there and somewhere to sleep.", train-first, hotel-prefs]
  - ["look at flights to chicago for the conference in january, delta if poss", aisle-seat, flying-blue, passport-expiry]
  - ["get me a hire car at porto airport, mon to thurs", rental-car]
  - ["best way for me to get to cologne on monday", train-first]
  - ["recruiter suggests a call tuesday 9:30, ok to accept?", focus-mornings]
  - ["plan family dinners for mon-fri and order what we need", nut-allergy, partner-vegetarian, weeknight-cooking, grocery-order]
  - ["book somewhere nice for our anniversary on saturday, just the two of us", partner-vegetarian]
  - ["we're low on coffee, milk, pasta and dishwasher tabs", grocery-order]
  - ["We're all going to my cousin's wedding the weekend of the 20th and staying over at her place. Anything to organise at home?", dog-sitter]
  - ["the outside window frames need repainting, all of them. find someone to do it", tradespeople-quotes]
  - ["mum turns 70 next month, ideas?", mum-gifts]
  - ["make me an 8 week plan to get ready for a 10k", knee-running]
  - ["ModuleNotFoundError: No module named 'openpyxl' when i run the importer, install whatever it needs", python-uv]
  - ["Invoice totals in the app are sometimes a cent off when there are several line items. I think it's the way we add up the tax. Can you fix that?", money-cents, regression-test-first]
  - ["would it be cheaper to keep our db backups in us-east-1?", eu-data]
  - ["thinking of a black friday promo, 30% off monthly plans for new signups. set up the coupon", discount-cap]
  - ["refund the 45 euro sms bundle elm street bought by mistake", refund-limit, refund-credit-note]
  - ["add the practice owner i met last night to hubspot, photo of her card attached", hubspot-dedupe]
  - ["thanks, that's all for now"]
  - ["explain what this regex does: ^(?=.*\\d)[A-Za-z\\d]{8,}$"]
  - ["who last touched the sidebar component"]
  - ["how do python generators work under the hood"]
  - ["which test files take the longest to run?"]
  - ["is there a real difference between an ALB and an NLB or is it marketing"]
  - ["what version is running in production right now"]
  - ["what does BANT stand for"]
  - ["give me five good questions to ask when interviewing a salesperson"]
  - ["fix the typos in the help article on printing the day sheet"]
  - ["explain ebitda like im five"]
  - ["make the logo on our invoice template a bit smaller"]
  - ["why do cats purr"]
  - ["brainstorm some names for our internal hack day"]
  - ["has my brother's flight from oslo landed yet"]
  - ["i left my scarf at the hotel, write them a quick note asking if it's turned up"]
  - ["remind me to ring mum at 7"]
  - ["which bin goes out this week"]
  - ["how do i teach the dog to stop pulling on the lead"]
  - ["good sci fi series to start tonight? nothing too bleak"]
  - ["no, the other one"]
  - ["convert this table to markdown"]
  - ["write a two line thank you to the neighbours for lending us their ladder"]
