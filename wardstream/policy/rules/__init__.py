"""The rules that an operator writes or an approver teaches."""
