//go:build integrations

package e2e

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/services"
)

func TestIntegrationPinotCluster(t *testing.T) {
	classpath := pinotClasspath(t, "pinot-cluster", "testdata/pinot/Cluster.java")
	g := newIntegrationRig(t, "")
	dir := filepath.Join(sharedDir, g.Prefix+"-pinot")
	service, err := services.StartPinot(t.Context(), dir, classpath, sharedZooKeeper(t).Addr, g.Prefix)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(service.Stop)
	cluster := pinotCluster{t, service}

	p := newPinotTrial(t, g, cluster)
	p.repeat()
	p.check("in consuming segments")

	cluster.commit("hicam_metrics")
	cluster.commit("hicam_distinct")
	p.repeat()
	p.check("after a commit")

	service.Stop() // with no shutdown hook, so it loses its consuming segments as in a crash
	p.must(service.Start(t.Context()))
	p.repeat()
	p.check("after a restart")
}

type pinotCluster struct {
	t *testing.T
	*services.Pinot
}

func (c pinotCluster) body(response *http.Response, err error) []byte {
	c.t.Helper()
	status, body := answer(response, err)
	if status != http.StatusOK {
		c.t.Fatalf("Pinot answered %d: %s", status, body)
	}
	return []byte(body)
}

func (c pinotCluster) post(target, body string) []byte {
	c.t.Helper()
	return c.body(http.Post("http://"+target, "application/json", strings.NewReader(body)))
}

func (c pinotCluster) create(schema, table string) {
	c.t.Helper()
	c.post(c.Addr+"/schemas", schema)
	c.post(c.Addr+"/tables", table)
}

// catchUp has nothing to do: the server reads Kafka itself.
func (pinotCluster) catchUp() {}

func (c pinotCluster) query(sql string) []byte {
	c.t.Helper()
	request, _ := json.Marshal(map[string]string{"sql": sql}) // strings cannot fail
	return c.post(c.Broker+"/query/sql", string(request))
}

// commit returns once both partitions have a segment on disk and a new one in memory.
func (c pinotCluster) commit(table string) {
	c.t.Helper()
	c.post(c.Addr+"/tables/"+table+"/forceCommit", "")
	eventually(c.t, table+" to commit", func() bool {
		view := string(c.body(http.Get("http://" + c.Addr + "/tables/" + table + "/externalview")))
		return strings.Count(view, `"ONLINE"`) == 2 && strings.Count(view, `"CONSUMING"`) == 2
	})
}
