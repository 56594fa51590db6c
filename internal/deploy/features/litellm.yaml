# A gateway that holds the models' keys. The assistant gets only the gateway's.
env:
  ANTHROPIC_BASE_URL: http://litellm:4000
  STEWARD_API_KEY: ${SIDECAR_LITELLM_TOKEN}
  OPENAI_BASE_URL: http://litellm:4000/v1
  OPENAI_API_KEY: ${SIDECAR_LITELLM_TOKEN}
sidecars:
  litellm:
    image: ghcr.io/berriai/litellm:main-stable
    args: [--config, /etc/litellm.yaml, --port, "4000"]
    port: 4000
    secrets: [ANTHROPIC_API_KEY, OPENAI_API_KEY, OPENROUTER_API_KEY, GEMINI_API_KEY, DEEPSEEK_API_KEY]
    env:
      LITELLM_MASTER_KEY: ${SIDECAR_LITELLM_TOKEN}
    files:
      /etc/litellm.yaml: |
        model_list:
          - {model_name: "claude-*", litellm_params: {model: "anthropic/claude-*"}}
          - {model_name: "gpt-*", litellm_params: {model: "openai/gpt-*"}}
          - {model_name: "gemini-*", litellm_params: {model: "gemini/gemini-*"}}
          - {model_name: "deepseek-*", litellm_params: {model: "deepseek/deepseek-*"}}
          - {model_name: "openrouter/*", litellm_params: {model: "openrouter/*"}}
