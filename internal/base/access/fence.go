package access

import "regexp"

var fenceTag = regexp.MustCompile(`(?i)<(\s*/?\s*(?:outside|context)\b)`)

// Fence marks text as written by strangers. The text cannot close the fence,
// or pose as the system's context.
func Fence(text string) string {
	return "<outside>\n" + fenceTag.ReplaceAllString(text, "&lt;$1") + "\n</outside>"
}
