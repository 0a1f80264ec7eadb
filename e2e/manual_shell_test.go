package e2e

import (
	"regexp"
	"strings"
	"testing"
)

// manualIDs makes the files that the pages on distinct counts speak of.
const manualIDs = `
id=123e4567-e89b-12d3-a456-42661417400
printf 'user_id,page\n%s,a\n' ${id}3 | gzip > events.csv.gz
printf 'user_id\n%s\n' ${id}4 > corrected.csv
echo ${id}5 > eu.txt
hicam distinct build --ids uuid -o tue.partial eu.txt
cp tue.partial mon.partial
for dir in mon events/day=2026-12-22 events/day=2026-12-23; do
  mkdir -p $dir
  cp "$CHECKOUT/e2e/testdata/manual/visits.parquet" $dir
done
sets=$CHECKOUT/bitmapagg/testdata
cp "$sets/roaring/art_sparse10.bin" 2023.bin
cp "$sets/roaring/navportable_sparse30.bin" 2024.bin
cp "$sets/roaring/navlegacy_high.bin" hashes.bin
cp "$sets/integer-small.partial" today.partial
`

func TestManualCommandsRun(t *testing.T) {
	for _, c := range []struct {
		page    string
		traffic bool   // the page takes a server with data for granted
		files   string // and what this script makes or sends
		omit    string // a pattern of the commands that are not run here
	}{
		{page: "README.md", omit: `^make `},
		{page: "docs/quick-start.md", omit: `^make `},
		{page: "docs/api.md", traffic: true},
		{page: "docs/api/top.md", traffic: true},
		{page: "docs/api/billing.md", traffic: true},
		{page: "docs/api/datasets.md", traffic: true},
		{page: "docs/api/promql.md", traffic: true},
		{page: "docs/api/active-users.md", traffic: true,
			files: `curl 127.0.0.1:8470/v1/batches -d '{"sets": [{"name": "active_users", "members": ["alice", "bob", "carol"]}]}'`},
		{page: "docs/api/backfill.md", traffic: true, files: manualIDs},
		{page: "docs/clients/distinct.md", files: manualIDs},
		{page: "docs/formats/parquet.md", traffic: true},
		{page: "docs/operations.md", traffic: true},
		{page: "docs/operations/security.md", traffic: true},
		{page: "docs/integrations/consuming.md", traffic: true, omit: ` -f | --from-end`, // which never end
			files: `gzip < events.jsonl | tee events.jsonl.1.gz > events.jsonl.2.gz`},
	} {
		t.Run(strings.TrimPrefix(c.page, "docs/"), func(t *testing.T) {
			desk := newManualDesk(t)
			if c.traffic {
				desk.serveTraffic()
			}
			mustOutput(t, desk.shell(c.files))
			ran := 0
			for _, block := range readManualPage(t, c.page).blocks {
				if name, ok := strings.CutPrefix(block.text, "# "); ok && block.language == "yaml" {
					name, _, _ = strings.Cut(name, "\n")
					desk.saveConfig(name, block.text)
				}
				for _, step := range stepsOf(t, block) {
					if c.omit == "" || !regexp.MustCompile(c.omit).MatchString(step.command) {
						desk.follow(step)
						ran++
					}
				}
			}
			if ran == 0 {
				t.Error("the page has no commands")
			}
		})
	}
}

func TestManualOutputsAreComparedByAllButTimesAndRates(t *testing.T) {
	const shown = `{"from": "2026-12-25T09:55:00Z", "total": 30, "per_second": 1.5, ...}`
	for got, want := range map[string]bool{
		`{"from":"2031-01-02T12:00:07.25+05:00","total":30,"per_second":7,"rows":[]}`: true,
		`{"from":"2026-12-25T09:55:00Z","total":31,"per_second":1.5,"rows":[]}`:       false,
		`{"from":"2026-12-25T09:55:00Z","sum":30,"per_second":1.5,"rows":[]}`:         false,
		`{"from":"2026-12-25T09:55:00Z","total":30,"per_second":1.5,"rows":[]} more`:  false,
		``: false,
	} {
		if showsAs(shown, got) != want {
			t.Errorf("%s: want %v", got, want)
		}
	}
}
