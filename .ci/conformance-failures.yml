# The conformance scenarios for features that Steward does not offer. The run
# fails if any other scenario fails, or if one of these passes.
client:
  # A warning: a client ID metadata document needs a web address of our own.
  # The login itself succeeds, by dynamic registration.
  - auth/basic-cimd:cimd-client-id-used

  # Extensions that log in without a person.
  - auth/client-credentials-basic
  - auth/client-credentials-jwt
  - auth/wif-jwt-bearer

  # An extension for a company's single sign-on.
  - auth/enterprise-managed-authorization

  # An extension that binds tokens to a key. Ours are bearer tokens.
  - auth/dpop
  - auth/dpop-nonce
