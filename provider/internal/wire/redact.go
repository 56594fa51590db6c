package wire

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

// minSecret is the length below which a key is a placeholder, such as "x" or
// "none", and hiding it would only garble the message.
const minSecret = 6

// redactor returns a function that hides the endpoint's credentials, which
// servers like to quote in their complaints.
func (e Endpoint) redactor() func(string) string {
	secrets := secretsIn(e.Header)
	if base, err := url.Parse(e.BaseURL); err == nil {
		secrets = append(secrets, secretsIn(base.Query())...)
		if base.User != nil {
			password, _ := base.User.Password()
			basic := base64.StdEncoding.EncodeToString([]byte(base.User.Username() + ":" + password))
			secrets = append(secrets, password, basic)
		}
	}
	// Longest first, since one secret may begin with another.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			pairs = append(pairs, secret, "[redacted]", url.QueryEscape(secret), "[redacted]")
		}
	}
	return strings.NewReplacer(pairs...).Replace
}

// secretsIn returns the values whose names suggest a credential, less any
// scheme such as "Bearer".
func secretsIn(fields map[string][]string) []string {
	var secrets []string
	for name, values := range fields {
		if !mentions(strings.ToLower(name), "auth", "key", "token", "secret", "password", "cookie", "sig") {
			continue
		}
		for _, value := range values {
			secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
	return secrets
}
