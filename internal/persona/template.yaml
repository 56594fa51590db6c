# Who you are, and how the assistant speaks. An edit counts from the next message.

user:
  name: %s
  role: %s
  organization: %s
  # An IANA name, such as Europe/Berlin; "" for the machine's.
  timezone: %s
  # Whatever the assistant should always know. It is sent with every request.
  context: %s

assistant:
  nickname: %s
  # Your own introduction, as in "You are a dry-witted butler."
  # It replaces the nickname and the formality.
  personality: %s

preferences:
  # professional, casual or friendly
  formality: %s
  # concise, detailed or verbose
  verbosity: %s
  # none, minimal, moderate or liberal
  emoji_usage: %s
