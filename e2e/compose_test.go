package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/services"
)

type composeService struct {
	Build       *struct{ Context string }
	Command     []string
	Environment map[string]string
	Healthcheck struct{ Test []string }
	NetworkMode string `json:"network_mode"`
	Tmpfs       []string
	Volumes     []struct{ Type, Source, Target string }
	Ports       []struct {
		HostIP string `json:"host_ip"`
		Target int
	}
}

// composeServices has Compose itself check and resolve the file, which needs no engine.
func composeServices(t *testing.T) map[string]composeService {
	dir := t.TempDir()
	cmd := exec.Command(manifestTool(t, "docker-compose"), "--file", "compose.yaml", "config", "--format", "json")
	cmd.Dir, cmd.Env = services.Checkout(), []string{"HOME=" + dir, "DOCKER_HOST=unix://" + filepath.Join(dir, "none")}
	var project struct{ Services map[string]composeService }
	if err := json.Unmarshal([]byte(mustOutput(t, cmd)), &project); err != nil {
		t.Fatal(err)
	}
	return project.Services
}

func TestComposePublishesOnLoopbackAndProvisionsGrafana(t *testing.T) {
	project := composeServices(t)
	for name, service := range project {
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes %d beyond loopback", name, port.Target)
			}
		}
	}
	grafana, mounted := project["grafana"], map[string]string{}
	for _, v := range grafana.Volumes {
		mounted[v.Target] = v.Source
	}
	provisioned := func(kind string) string {
		return string(orFail(os.ReadFile(filepath.Join(mounted["/etc/grafana/provisioning"], kind, "hicam.yaml")))(t))
	}
	if grafana.NetworkMode != "service:query" || !strings.Contains(provisioned("datasources"), fmt.Sprint("url: http://127.0.0.1:", project["query"].Ports[0].Target)) {
		t.Error("Grafana's data source does not lead to the query service")
	}
	_, path, _ := strings.Cut(provisioned("dashboards"), "path: ")
	orFail(os.Stat(filepath.Join(mounted[strings.Fields(path)[0]], "health.json")))(t)
}

func TestComposeServicesCountABatch(t *testing.T) {
	t.Parallel()
	kafka, zooKeeper := sharedKafka(t), sharedZooKeeper(t)
	project, unique := composeServices(t), "compose-"+rand.Text()
	hosts := map[string]string{
		strings.TrimPrefix(project["kafka"].Environment["KAFKA_ADVERTISED_LISTENERS"], "PLAINTEXT://"): kafka.Addr,
		"zookeeper:2181": zooKeeper.Addr + "/" + unique,
	}
	running := map[string]*container{}
	for name, service := range project {
		if service.Build == nil {
			continue
		}
		c := newContainer(t, name, hosts)
		maps.Copy(c.env, service.Environment)
		c.env["HICAM_TOPIC_PREFIX"] = unique // the broker is shared
		for _, path := range service.Tmpfs {
			c.mounts[path] = t.TempDir()
		}
		if len(service.Volumes) != 1 || service.Volumes[0].Source != name || service.Volumes[0].Target != c.env["HICAM_DATA_DIR"] {
			t.Errorf("%s needs a volume of its own for its data, and has %v", name, service.Volumes)
		}
		running[name], hosts[fmt.Sprint(name, ":", service.Ports[0].Target)] = c, c.addr
	}
	for name, c := range running {
		healthy := func() bool { return c.command(project[name].Healthcheck.Test[1:]...).Run() == nil }
		if healthy() {
			t.Errorf("%s is healthy before it runs", name)
		}
		c.start(project[name].Command...)
		eventually(t, name+" to be healthy", healthy)
	}
	countThrough(t, nil, "", "", []*container{running["reducer-1"], running["reducer-2"]}, []*container{running["query"]})
	for _, c := range running {
		c.stop()
	}
}
