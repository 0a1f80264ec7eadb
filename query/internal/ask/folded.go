package ask

import "strings"

// Other is the value that a tag gets when it has too many. Reducers use it as it
// is, and clients also put it after a path's store, as in hdfs://nn1/(other).
const Other = "(other)"

// IsFolded reports whether a tag's value stands for many.
func IsFolded(value string) bool { return value == Other || strings.HasSuffix(value, "/"+Other) }
