agents:
  builder:
    runtime: claude-code
    workspace: ../builder
    transcripts: ../transcripts/builder
  concierge:
    runtime: openclaw
    workspace: ../concierge
    transcripts: ../transcripts/concierge
  bookkeeper:
    runtime: generic
    workspace: ../bookkeeper
    transcripts: ../transcripts/bookkeeper
