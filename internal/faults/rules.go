package faults

import (
	"fmt"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Nobody can say under which rules a batch is reduced when it crosses a reload, or is replayed
// after one. So each rule set sums the bytes under a name of its own, with tags of its own, and
// those outputs together must equal the ledger.
const rulesFormat = `rules:
  - {match: ` + bytesMetric + `, by: [app, dataset, op]}
  - {match: ` + latencyMetric + `, by: [app]}
  - {match: ` + usersSet + `, by: [app]}
  - {match: ` + blocksSet + `, by: [app]}
  - {match: ` + bytesMetric + `, as: %s, by: [%s]}
query: {timeout: 3m, max_rows: 1000000}
`

// rollupMetric is the ledger's name for those outputs together.
const rollupMetric = "fs.rollup"

func rollupName(ruleSet int) string { return fmt.Sprint(rollupMetric, "_", ruleSet) }

func (c *cluster) rulesFile() string { return filepath.Join(c.dir, "hicam.yaml") }

func (c *cluster) writeRules() error {
	by := [...]string{"app, op", "app, op, host"}[c.ruleSets%2]
	rules := fmt.Appendf(nil, rulesFormat, rollupName(c.ruleSets), by)
	c.ruleSets++
	return renameio.WriteFile(c.rulesFile(), rules, 0o600)
}
