# The store of a florist's personal assistant, with everyday prompts. Written and labelled by a language model that saw
# no code. It was only measured.
lessons:
  draft-first: "Show the operator a draft before sending any email to a customer or supplier."
  customer-tone: "Messages to customers should be warm and brief, signed 'The Fernhill Flowers team'."
  complaints: "When a customer complains about flowers, offer a replacement bouquet first and a refund only if they insist."
  reviews: "Reply to online reviews within two days, and never argue or offer compensation in public."
  shop-hours: "The shop is open Tuesday to Saturday from 9 to 5:30 and closed on Sunday and Monday."
  delivery-zone: "The shop delivers within 10 miles for £6.50, free on orders over £75."
  same-day-cutoff: "Same-day delivery orders must be in by 11am."
  wedding-deposit: "Weddings need a 30% non-refundable deposit, with the balance due four weeks before the day."
  wedding-minimum: "The minimum spend for wedding flowers is £900, and quotes are valid for 30 days."
  one-wedding: "Never take on more than one wedding per weekend."
  consult-slots: "Wedding consultations are 45 minutes long and held only on Wednesday afternoons."
  funeral-priority: "Funeral flowers must reach the funeral director at least two hours before the service."
  markup: "Price arrangements at three times the wholesale cost of the stems plus 20% for labour."
  wholesaler-cutoff: "Orders to the wholesaler, Polder Blooms, must be placed by 2pm for arrival two days later."
  wholesaler-claims: "Polder Blooms credits damaged stems only if photos are sent within 24 hours of delivery."
  peak-preorder: "Stock for Valentine's Day and Mother's Day must be pre-ordered five weeks ahead."
  no-foam: "The shop never uses floral foam or plastic wrap."
  packaging-supplier: "Ribbon, boxes and kraft paper come from Wrapwell, which ships free over £120."
  hotel-contract: "The Larkmoor Hotel has a standing order of five lobby arrangements every Friday, with no scented flowers."
  hotel-po: "The Larkmoor Hotel rejects any invoice that lacks its purchase order number."
  invoice-terms: "Invoices are raised in Xero with 14-day payment terms."
  chase-late: "Chase overdue invoices with a friendly reminder at seven days, then leave it for the operator to phone."
  vat-quarters: "VAT quarters end in March, June, September and December, and the accountant wants the records by the 15th of the next month."
  receipts: "File business receipts in the Drive folder Accounts/Receipts, named by date and supplier."
  separate-cards: "Shop expenses go on the Starling business card and household spending on the joint account, never mixed."
  approve-spend: "Ask before paying for or booking anything that costs more than £150."
  payroll: "Staff are paid on the 28th, and their hours must go to the accountant by the 22nd."
  saturday-junior: "The Saturday assistant is 16 and may not be left alone in the shop or lock up."
  senior-florist-days: "The senior florist works Tuesday to Friday and can cover a Saturday only with two weeks' notice."
  leave-blackout: "No staff holiday is approved in the week before Valentine's Day, Mother's Day or Christmas."
  van-garage: "The delivery van goes to Millbrook Motors for servicing and its MOT, on Mondays only."
  cooler-repair: "The flower cooler is under warranty with ChillServe until 2028, and anyone else repairing it voids the cover."
  shop-lease: "The shop's lease caps rent rises at 4% a year and has a break clause next September."
  instagram-style: "Instagram captions are two sentences at most, with no emojis and no more than five hashtags."
  newsletter: "The newsletter goes out through Mailchimp on the first Thursday of the month, only to customers who opted in."
  discount-cap: "Never offer a discount of more than 10% in a promotion."
  school-run: "Keep 3 to 4pm free on Mondays and Thursdays, when the operator does the school pick-up."
  sunday-free: "Sundays are for family, so schedule no work on them."
  own-appointments: "Book the operator's personal appointments on Monday mornings."
  family-calendar: "Anything involving the children goes on the shared Family calendar with a reminder the evening before."
  son-allergy: "The operator's seven-year-old son is allergic to peanuts and sesame."
  daughter-swim: "The operator's eleven-year-old daughter has swimming club on Tuesdays from 5:30 to 7pm."
  school-absence: "School absences must be reported in the ParentMail app before 8:45am."
  school-payments: "School trips and dinners are paid through ParentPay."
  party-gifts: "Spend about £12 on presents for the children's friends, preferably books or craft kits."
  partner-veggie: "The operator's partner is vegetarian and does not eat fish."
  quick-dinners: "Weeknight dinners should take no more than 30 minutes to cook."
  grocery-order: "The weekly groceries come from Tesco on Monday evening, with a budget of £130 and substitutions switched off."
  dog-food: "The dog eats only grain-free salmon kibble because chicken upsets his stomach."
  dog-boarding: "When the family is away the dog stays at Brambles Kennels, which needs proof of a current kennel cough vaccine."
  dentist: "The whole family is registered at Quayside Dental, which takes bookings only by phone."
  mum-mobility: "The operator's mother uses a walking frame and cannot manage stairs."
  mum-prescription: "The mother's repeat prescription is ordered from Well Pharmacy and takes five working days."
  train-pref: "The operator prefers trains to driving for long trips and has a Family & Friends Railcard."
  holiday-dates: "Family holidays must fall in the school holidays and be self-catering."
  boiler-cover: "The boiler at home is covered by a HomeCare plan that includes call-outs and an annual service."
  renewals: "Never let insurance or utility contracts auto-renew; get three quotes first."
  bins: "Household bins go out on Wednesday night, with recycling on alternate weeks."
  babysitter: "The usual babysitter charges £10 an hour and cannot stay past 11pm."
  brief-format: "The morning briefing should be five bullets at most, with the day's deliveries first."
held_out:
  - ["reply to this\n\nHello, I ordered the large seasonal bouquet for my sister on Tuesday (order 4417) and she's just sent me a photo, half the roses have already drooped. For £55 I really expected better. Please let me know what you intend to do.", complaints, customer-tone, draft-first]
  - ["yes thats fine"]
  - ["plan dinners for next week", quick-dinners, partner-veggie, son-allergy]
  - ["invoice the Larkmoor for october", hotel-po, invoice-terms, hotel-contract]
  - ["book me a dentist check up", dentist, own-appointments]
  - ["whats 18 inches in cm"]
  - ["need 80 white roses and 10 bunches of eucalyptus for friday, can you order", wholesaler-cutoff, approve-spend, draft-first]
  - ["caption for insta, pic of the new autumn wreaths", instagram-style]
  - ["little one's been sick all night, let school know he's not coming in", school-absence]
  - ["make it shorter"]
  - ["New enquiry from the website:\n\nHi! We're getting married on Saturday 14 June at the tithe barn and love your style. We'd need a bridal bouquet, 3 bridesmaids and some table flowers, budget around £600. Are you free, and could we come in for a chat?\n\ncan you answer her", wedding-minimum, one-wedding, consult-slots, customer-tone, draft-first]
  - ["van's making a grinding noise, get it booked in", van-garage]
  - ["who still owes us money? nudge them", chase-late, invoice-terms, draft-first, customer-tone]
  - ["is it going to rain tomorrow"]
  - ["find us somewhere in cornwall for a week in the summer, mum's coming too", holiday-dates, mum-mobility, dog-boarding]
  - ["the big fridge in the shop is reading 12 degrees!! who do i call", cooler-repair]
  - ["do the tesco order, usual stuff plus snacks for lunchboxes", grocery-order, son-allergy, partner-veggie]
  - ["thanks"]
  - ["can you do the staff rota for the next two weeks, I'm away on the second saturday", saturday-junior, senior-florist-days, shop-hours]
  - ["we got a 2 star on google saying the driver was rude. write a response", reviews, customer-tone]
  - ["how do you say 'see you next year' in dutch"]
  - ["stems cost me £22, what should I charge for the arrangement", markup]
  - ["set up a call with the web designer thursday afternoon", school-run]
  - ["no hot water at home again", boiler-cover]
  - ["did that go through?"]
  - ["my daughter's going to a classmate's birthday on sat at 2, put it in the diary and find a present", family-calendar, party-gifts]
  - ["customer on the phone wants a £40 bouquet taken to a village 8 miles out today, can we and how much", delivery-zone, same-day-cutoff]
  - ["what do I need to get together for the VAT return", vat-quarters, receipts]
  - ["recommend a good crime series, something not too gory"]
  - ["running low on ribbon and the small boxes", packaging-supplier]
  - ["Fwd: Your home insurance is due for renewal\n\nDear policyholder, your buildings and contents cover ends on 30 November. Your new annual premium is £486.20 (last year £371.00). You don't need to do anything, we will take payment from the card we hold.\n\ndeal with this pls", renewals, approve-spend]
  - ["write this months newsletter, mention wreath workshops and some kind of early bird offer", newsletter, discount-cap, customer-tone]
  - ["no I meant the second one"]
  - ["order more food for the dog", dog-food, separate-cards]
  - ["half the hydrangeas that came this morning are brown. get our money back", wholesaler-claims, draft-first]
  - ["whats on today", brief-format]
  - ["why do leaves change colour in autumn? explain it for a 7 year old"]
  - ["book a table for our anniversary friday 8pm and sort someone to watch the kids", partner-veggie, babysitter]
  - ["mum's nearly out of her tablets", mum-prescription]
  - ["one of the girls wants 9-13 feb off, ok?", leave-blackout]
  - ["how do I take a screenshot on this ipad"]
  - ["landlord says the shop rent is going from 1400 to 1550 in january. can he do that?", shop-lease]
  - ["heres the reciept for the new secateurs and buckets", receipts]
  - ["casket spray for the 19th, service is 11:30 at the crem. when does it need to go out", funeral-priority]
  - ["leave it for now, I'll come back to it"]
  - ["need to get me and the kids to Edinburgh at half term, what are the options", train-pref]
  - ["the september bride has cancelled and is asking for her money back, what do I say", wedding-deposit, customer-tone, draft-first]
  - ["turn this photo into a pdf"]
  - ["From school: Dear parents and carers, Year 6 will visit the Science Museum on Tuesday 18th. The coach leaves at 8am and returns at about 6pm. The cost is £14, payable by Friday. Children will need a packed lunch and a coat.\n\nsort this out for me", school-payments, family-calendar, daughter-swim]
  - ["ideas for the hotel lobby this week? bored of doing the same thing", hotel-contract, no-foam]
  - ["whats the difference between a cash isa and a normal savings account"]
  - ["send the accountant everyones hours", payroll]
  - ["is it recycling this week", bins]
  - ["ok carry on"]
  - ["lets start getting ready for valentines, what needs doing and when", peak-preorder, leave-blackout]
  - ["can you find a piano teacher for my daughter, after school one day a week", daughter-swim, family-calendar]
  - ["crossword help: flower of London, 6 letters"]
  - ["we're away 3rd to the 6th, dog needs to go somewhere", dog-boarding]
  - ["a customer's asking if she can collect her order on monday, reply pls", shop-hours, customer-tone, draft-first]
  - ["set a timer for 20 mins"]
  - ["buy a new label printer for the shop, the brother one thats about 180", approve-spend, separate-cards, receipts]
  - ["easy traybake recipe the kids can make", son-allergy]
  - ["how do I get candle wax out of a wool jumper"]
  - ["find me 3 hours this weekend to do the stocktake", sunday-free, shop-hours]
  - ["put a quote together for the barn wedding: arch, 10 centrepieces, 6 buttonholes", wedding-minimum, wedding-deposit, markup, no-foam]
  - ["who won the tennis last night"]
  - ["I need a haircut sometime in the next couple of weeks", own-appointments]
  - ["read that back to me"]
  - ["somewhere nice to take mum for lunch, just the two of us", mum-mobility]
  - ["write the delivery info bit for the website FAQ", delivery-zone, same-day-cutoff, shop-hours]
