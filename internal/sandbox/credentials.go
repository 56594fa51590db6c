package sandbox

import (
	"os"
	"os/user"
	"path/filepath"
)

// Credentials returns the usual places of the user's keys, tokens, cookies and
// histories, whether or not they exist.
func Credentials() []string {
	home := userHome()
	var paths []string
	add := func(folder string, names []string) {
		if !filepath.IsAbs(folder) {
			return
		}
		for _, name := range names {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	add(home, inHome)
	add(filepath.Join(home, ".config"), inConfig)
	add(filepath.Join(home, ".local", "share"), inData)
	add(os.Getenv("XDG_CONFIG_HOME"), inConfig)
	add(os.Getenv("XDG_DATA_HOME"), inData)
	return paths
}

// userHome asks the system when $HOME is unset, as it often is for a service.
func userHome() string {
	if home, err := os.UserHomeDir(); err == nil {
		return home
	}
	if account, err := user.Current(); err == nil {
		return account.HomeDir
	}
	return ""
}

var inHome = []string{
	// Keys and password stores.
	".ssh", ".gnupg", ".pki", ".password-store", ".netrc", ".authinfo", ".authinfo.gpg", ".Xauthority",
	"Library/Keychains",
	// Clouds and databases.
	".aws", ".azure", ".oci", ".kube", ".docker", ".boto", ".s3cfg", ".vault-token", ".databrickscfg",
	".terraformrc", ".terraform.d/credentials.tfrc.json", ".pgpass", ".my.cnf", ".mylogin.cnf",
	// Code hosts, registries and model providers.
	".git-credentials", ".npmrc", ".yarnrc.yml", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml",
	".gem/credentials", ".m2/settings.xml", ".gradle/gradle.properties", ".cache/huggingface/token",
	".claude.json", ".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json",
	// Browsers and mail.
	".mozilla", ".thunderbird", ".var/app", "snap/firefox", "snap/chromium",
	"Library/Cookies", "Library/Safari", "Library/Mail", "Library/Containers/com.apple.Safari",
	"Library/Application Support/Firefox", "Library/Application Support/Google/Chrome",
	"Library/Application Support/Chromium", "Library/Application Support/BraveSoftware",
	"Library/Application Support/Microsoft Edge",
	// Histories, where secrets get typed.
	".history", ".sh_history", ".bash_history", ".zsh_history", ".zhistory", ".zsh_sessions", ".bash_sessions",
	".python_history", ".node_repl_history", ".psql_history", ".mysql_history", ".sqlite_history",
	".rediscli_history",
}

var inConfig = []string{
	"gcloud", "doctl", "rclone", "gh", "hub", "glab-cli", "github-copilot", "git/credentials",
	"containers/auth.json", "sops", "age", "op", "1Password", "Bitwarden", "Bitwarden CLI",
	"mozilla", "google-chrome", "chromium", "BraveSoftware", "microsoft-edge", "vivaldi", "opera",
}

var inData = []string{"keyrings", "kwalletd", "python_keyring", "fish/fish_history", "atuin"}
