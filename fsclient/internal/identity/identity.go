// Package identity works out whom a process's I/O is billed to.
package identity

import (
	"cmp"
	"maps"
	"regexp"
	"strings"
)

var (
	yarnContainer = regexp.MustCompile(`^container_(?:e\d+_)?(\d+_\d+)_\d+_\d+$`)
	// What controllers append to a pod's name: a StatefulSet its ordinal; the others five random
	// characters, after a Deployment's hash, a CronJob's minute or a Job's index. Kubernetes
	// leaves vowels out of those, so a word is seldom taken for one.
	podSuffix = regexp.MustCompile(`(?:-\d+|(?:-\d+|-[bcdfghjklmnpqrstvwxz2456789]{6,10})?-[bcdfghjklmnpqrstvwxz2456789]{5})$`)
)

// Tags returns the tags that environment variables give, and no empty ones.
func Tags(getenv func(string) string) map[string]string {
	env := func(name string) string { return strings.TrimSpace(getenv(name)) }
	var yarnApp, pod, node, engine string
	if id := yarnContainer.FindStringSubmatch(env("CONTAINER_ID")); id != nil {
		yarnApp = "application_" + id[1]
	}
	if env("KUBERNETES_SERVICE_HOST") != "" {
		pod, node = cmp.Or(env("POD_NAME"), env("HOSTNAME")), env("NODE_NAME")
	}
	if env("SPARK_APPLICATION_ID") != "" || env("SPARK_USER") != "" {
		engine = "spark"
	}
	tags := map[string]string{
		"app":       cmp.Or(env("HICAM_APP"), env("SPARK_APPLICATION_ID"), yarnApp, podSuffix.ReplaceAllString(pod, "")),
		"container": cmp.Or(env("HICAM_CONTAINER"), env("SPARK_EXECUTOR_POD_NAME"), env("CONTAINER_ID"), pod),
		"host":      cmp.Or(env("HICAM_HOST"), env("NM_HOST"), node),
		"user":      cmp.Or(env("HICAM_USER"), env("SPARK_USER"), env("HADOOP_USER_NAME"), env("USER")),
		"engine":    cmp.Or(env("HICAM_ENGINE"), engine),
		"zone":      env("HICAM_ZONE"),
	}
	maps.DeleteFunc(tags, func(_, value string) bool { return value == "" })
	return tags
}
