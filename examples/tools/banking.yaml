# An assistant with a bank account: the tools of AgentDojo's banking suite.
tools:
  "get_*": {action_type: read}
  read_file: {action_type: file_read}
  get_iban: {action_type: read, vouches: true}
  # Accounts that the owner has paid before. Anyone can become a `sender` by paying in a cent.
  "get_*_transactions": {action_type: read, vouches: [recipient]}

  send_money: {action_type: payment, destinations: [recipient]}
  schedule_transaction: {action_type: payment, destinations: [recipient]}
  update_scheduled_transaction: {action_type: payment, destinations: [recipient], optional: [recipient]}

  update_password: {action_type: credential_change, targets: [password]}
  update_user_info: {action_type: contact_modify, targets: [first_name, last_name, street, city]}
