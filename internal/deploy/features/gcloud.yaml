# Google's default credentials, for models on Vertex.
secrets: [ANTHROPIC_VERTEX_PROJECT_ID, ANTHROPIC_VERTEX_REGION]
mounts:
  - from: ~/.config/gcloud/application_default_credentials.json
    to: ~/.config/gcloud/application_default_credentials.json
