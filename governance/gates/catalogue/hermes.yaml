title: Hermes Agent
area: chat
source: The source of hermes-agent 0.19.0
names: [hermes]

entries:
  - does: send
    commands: [hermes send]
    flags: [q, quiet, json, l, list]
    unless: {list: ["*"], l: ["*"]}
    recipient: [to, t]
    subject: [subject, s]
    text: ["1", stdin]
  # A job that names a chat sends its answer there after each run. Any other reports to its own chat or the home chat.
  - does: send
    tools: [cronjob]
    when: {action: [create, update], deliver: ["*:*"]}
    recipient: [deliver]
    subject: [schedule]
    text: [prompt, script]
  - does: send
    commands: [hermes cron create, hermes cron add, hermes cron edit]
    flags: [no-agent, agent, clear-skills]
    when: {deliver: ["*:*"]}
    recipient: [deliver]
    text: [prompt, "2", script]
  - does: send
    tools: [yb_send_dm, yb_send_sticker, feishu_drive_reply_comment, feishu_drive_add_comment]
    recipient: [user_id, name, chat_id, file_token]

examples:
  - command: hermes send --to telegram:3003 'See you'
    expect: draft
    shows: ["telegram:3003", See you]
  - command: echo 'See you' | hermes -p work send -q -t 'discord:#ops'
    expect: draft
    shows: ["discord:#ops", See you]
  - command: hermes send --list telegram
    expect: run
  - tool: cronjob
    input: {action: create, schedule: every 1h, prompt: Remind Ana of the invoice, deliver: "telegram:3003"}
    expect: draft
    shows: ["telegram:3003", every 1h, Remind Ana of the invoice]
  - tool: cronjob
    input: {action: create, schedule: every 1h, prompt: Sum up the inbox, deliver: origin}
    expect: run
  - command: hermes cron create 30m 'Remind Ana of the invoice' --deliver telegram:3003
    expect: draft
    shows: ["telegram:3003", Remind Ana of the invoice]
  - command: hermes cron create 30m 'Sum up the inbox' --deliver local
    expect: run
  - tool: yb_send_dm
    input: {name: Ana, message: See you}
    expect: draft
    shows: [Ana, See you]
