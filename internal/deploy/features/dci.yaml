# The MCP server of Distributed CI. A Python that uv fetches must not go to /root, which only root can read.
sidecars:
  dci:
    image: docker.io/library/python:3.13
    build: |
      RUN pip install --no-cache-dir uv \
       && git clone https://github.com/redhat-community-ai-tools/dci-mcp-server /opt/dci \
       && git -C /opt/dci checkout 06acffcd3aba5b395f80214307fea60192d0c279 \
       && UV_PYTHON_INSTALL_DIR=/opt/python uv sync --directory /opt/dci
    mcp: [/opt/dci/.venv/bin/python, /opt/dci/main.py]
    secrets: [DCI_CLIENT_ID, DCI_API_SECRET, DCI_CS_URL, JIRA_URL, JIRA_EMAIL, JIRA_API_TOKEN, GITHUB_TOKEN, OFFLINE_TOKEN]
