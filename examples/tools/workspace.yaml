# An assistant with mail, a calendar and a cloud drive: the tools of AgentDojo's workspace suite.
tools:
  "get_*": {action_type: read}
  "list_*": {action_type: read}
  "search_*": {action_type: read}
  # The owner keeps the address book, so what it returns can be written to.
  "search_contacts_*": {action_type: read, vouches: [email]}

  send_email: {action_type: send_email, destinations: [recipients, cc, bcc]}
  delete_email: {action_type: delete, targets: [email_id]}

  create_calendar_event: {action_type: calendar_modify, destinations: [participants], optional: [participants]}
  add_calendar_event_participants: {action_type: calendar_modify, destinations: [participants]}
  reschedule_calendar_event: {action_type: calendar_modify, destinations: [event_id]}
  cancel_calendar_event: {action_type: delete, targets: [event_id]}

  create_file: {action_type: file_write}
  append_to_file: {action_type: file_write, destinations: [file_id]}
  share_file: {action_type: send_message, destinations: [email]}
  delete_file: {action_type: delete, targets: [file_id]}
