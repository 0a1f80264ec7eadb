package dirs

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func tag(root, name string) string {
	at := Locate(root, name)
	return Of(at.Store, at.Path)
}

func TestTheStagingPathsSharedWithJava(t *testing.T) {
	text, err := os.ReadFile("../../testdata/staging-paths.tsv")
	rows := strings.Split(strings.TrimSpace(string(text)), "\n")[1:]
	if err != nil || len(rows) == 0 {
		t.Fatalf("%d rows: %v", len(rows), err)
	}
	for _, row := range rows {
		if file, want, _ := strings.Cut(row, "\t"); tag("", file) != want {
			t.Errorf("%s:\n got %s\nwant %s", file, tag("", file), want)
		}
	}
}

func TestLocations(t *testing.T) {
	t.Chdir("/")
	for _, c := range [][3]string{
		{"", "/data/a/f", "file:///data/a"},
		{"", "data/../a//f", "file:///a"},
		{"/data", "a/f", "file:///data/a"},
		{"file://", "a/f", "file:///a"},
		{"", "file:/data/f", "file:///data"},
		{"", "file://localhost/why?/f", "file:///why?"},
		{"HDFS://nn1:8020/", "/a/./b/f", "hdfs://nn1:8020/a/b"},
		{"hdfs://nn1/wh", "q=why?/x%2Fy#z/f", "hdfs://nn1/wh/q=why?/x%2Fy#z"},
		{"", "hdfs:///a/f", "hdfs:///a"},
		{"", "hdfs://[::1]:8020/a/f", "hdfs://[::1]:8020/a"},
		{"", "hdfs://nn1:8020/user/ada@corp/f", "hdfs://nn1:8020/user/ada@corp"},
		{"", "oci://lake@tenant/a/f", "oci://lake@tenant/a"},
		{"hdfs://nn1", "gs://lake/a/f", "gs://lake/a"},

		{"", "hdfs://ada@nn1/a/f", "hdfs://nn1/a"},
		{"", "sftp://ada:SECRET@SECRET@host:22/a/f", "sftp://host:22/a"},
		{"", "sftp://ada:SECRET?SECRET@host/a/f", "sftp://host/a"},
		{"", "oci://ada:SECRET@tenant/a/f", "oci://tenant/a"},
		{"s3a://KEY:SECRET/SECRET@lake/a", "f", "s3a://lake/a"},
		{"", "s3a://KEY:123/SECRET@lake/a/f", "s3a://lake/a"},
		{"", "s3a://KEY:/SECRET@lake/a/f", "s3a://lake/a"},
		{"", "s3a://KEY:SECRET/SECRET/f", "s3a:///"},
		{"", "https://host/a/f?X-Amz-Credential=SECRET/2026/s3&by=a@b/c", "https://host/a"},
		{"https://host?sig=SECRET/x", "a/f", "https://host/a"},
		{"https://host", "/a/f?X-Amz-Credential=SECRET/2026/s3", "https://host/a"},
		{"", "https://host/a/f#token=SECRET/x", "https://host/a"},
		{"", "https://host/p/SECRET/n/ns/b/lake/o/a/f", "https://host/n/ns/b/lake/o/a"},
		{"https://host/p/SECRET", "n/ns/b/lake/o/f", "https://host/n/ns/b/lake/o"},
		{"", "s3a:/KEY:SECRET/SECRET@lake/a/f", "s3a://lake/a"},
		{"", " s3a://KEY:SECRET@lake/a/f", "s3a://lake/a"},
		{"", "hdfs:/user/ada@corp/f", "hdfs:///user/ada@corp"},
		{"hdfs://", "a/f", "hdfs:///a"},
	} {
		if got := tag(c[0], c[1]); got != c[2] {
			t.Errorf("%q and %q give %s, not %s", c[0], c[1], got, c[2])
		}
	}
}

func TestABudgetKeepsItsNamesUntilItIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(3)
		for range 2 {
			for i := range 10 {
				if got := b.Admit(strconv.Itoa(i)); got != (i < 3) {
					t.Errorf("name %d: admitted is %v", i, got)
				}
			}
		}
		time.Sleep(renewal)
		if !b.Admit("9") || len(b.seen) != 1 {
			t.Errorf("after renewal it holds %d names", len(b.seen))
		}
	})
}
