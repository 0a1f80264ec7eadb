// Package dirs names the directory that a file's bytes are billed to, and bounds how many such
// names a process uses.
package dirs

import (
	"regexp"
	"slices"
	"strings"
)

// Of returns the tag for the file called name in store, which is like "hdfs://nn1" or "file://".
// The name is text with slashes, not part of a URL: nothing in it is escaped.
func Of(store, name string) string {
	segments := strings.Split(name, "/")
	segments = slices.DeleteFunc(segments[:len(segments)-1], func(s string) bool { return s == "" })
	segments = unstaged(segments)
	if len(segments) == 0 && !strings.HasSuffix(store, "://") {
		return store
	}
	return store + "/" + strings.Join(segments, "/")
}

var (
	appAttempt  = regexp.MustCompile(`^\d+$`)
	jobAttempt  = regexp.MustCompile(`^\d\d+$`)
	taskAttempt = regexp.MustCompile(`^(attempt|task)_`)
	hiveOutput  = regexp.MustCompile(`^(_tmp\.|_task_tmp\.)?-ext-\d+$`)
)

// unstaged cuts out what committers put between a table and its partitions. A segment such as "0"
// goes only if it follows the marker that explains it.
func unstaged(rest []string) []string {
	kept := rest[:0]
	skip := func(pattern *regexp.Regexp) {
		if len(rest) > 0 && pattern.MatchString(rest[0]) {
			rest = rest[1:]
		}
	}
	for len(rest) > 0 {
		segment := rest[0]
		rest = rest[1:]
		switch {
		case segment == "_temporary" && manifestStaging(rest) > 0:
			rest = rest[manifestStaging(rest):]
		case segment == "_temporary":
			skip(appAttempt)
			skip(taskAttempt)
		case strings.HasPrefix(segment, ".spark-staging-"):
		case strings.HasPrefix(segment, ".hive-staging"):
			skip(hiveOutput)
		case segment == "__magic" || strings.HasPrefix(segment, "__magic_job-"):
			base := slices.Index(rest, "__base")
			if base < 0 {
				return kept
			}
			rest = rest[base+1:]
		default:
			kept = append(kept, segment)
		}
	}
	return kept
}

// manifestStaging returns how many of the segments after "_temporary" are the manifest committer's:
// job, job attempt, and a task's files or list of them. Hadoop 3.4 commits like this on GCS and Azure.
func manifestStaging(rest []string) int {
	switch {
	case len(rest) < 2 || appAttempt.MatchString(rest[0]) || taskAttempt.MatchString(rest[0]) || !jobAttempt.MatchString(rest[1]):
		return 0
	case len(rest) > 3 && rest[2] == "tasks" && taskAttempt.MatchString(rest[3]):
		return 4
	case len(rest) > 2 && rest[2] == "manifests":
		return 3
	default:
		return 2
	}
}
