package budget

// MapBytes is about what a map of that many tags takes, without their text.
func MapBytes(tags int) int64 {
	if tags == 0 {
		return 48
	}
	return max(336, 80*int64(tags))
}

// EncodedBytes is about what it takes to send tags as JSON, in a buffer that grows by doubling.
func EncodedBytes(tags map[string]string) (n int64) {
	for key, value := range tags {
		n += EncodedTextBytes(key) + EncodedTextBytes(value)
	}
	return n
}

// EncodedTextBytes is EncodedBytes for one string.
func EncodedTextBytes(text string) int64 {
	n := len(text) + len(`"",`)
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '<' || c == '>' || c == '&' || c == '"' || c == '\\' {
			n += len(`\u0000`) - 1
		}
	}
	return 2 * int64(n)
}
