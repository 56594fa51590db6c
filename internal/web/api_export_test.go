package web

// Endpoints returns the patterns of the API's handlers.
func Endpoints() (patterns []string) {
	for _, e := range new(Server).endpoints() {
		patterns = append(patterns, e.pattern)
	}
	return patterns
}
