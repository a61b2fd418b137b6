# Hides personal data and credentials before anything is stored. See docs/redaction.md.
redact:
  - {builtin: secret}
  - {builtin: card}
  - {builtin: iban}
  - {builtin: email, action: hash}    # one customer's runs can still be told from another's
  - {pattern: '\bEMP-\d{6}\b'}
  - {attribute: 'user.*', action: delete}
  - {attribute: 'retrieval.documents.*.document.content', action: length}
