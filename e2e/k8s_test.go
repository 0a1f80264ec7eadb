package e2e

import (
	"crypto/tls"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/services"
)

const (
	kubeSendToken = "send-0123456789abcdef0123456789abcdef"
	kubeReadToken = "read-0123456789abcdef0123456789abcdef"
	kubePeerToken = "peer-0123456789abcdef0123456789abcdef"
)

func TestKubernetesManifestsAreAdmittedAndTheirPodsCount(t *testing.T) {
	t.Parallel()
	kafka, zooKeeper := sharedKafka(t), sharedZooKeeper(t)
	api := startAPIServer(t)
	deploy := func() map[string]kubeObject {
		// Only a Pod is refused for breaking Pod Security, so each template must become one.
		pods := map[string]any{"apiVersion": "v1", "kind": "List", "items": podsOf(t, api.objects("statefulsets"))}
		api.apply(string(orFail(json.Marshal(pods))(t)), "--filename=-")
		return api.objects("pods,statefulsets,services,configmaps,secrets,poddisruptionbudgets,networkpolicies")
	}

	api.apply("", "--kustomize=k8s/base")
	api.kubectl("", "create", "secret", "generic", "hicam-tokens",
		"--from-literal=send="+kubeSendToken, "--from-literal=read="+kubeReadToken, "--from-literal=peer="+kubePeerToken)
	base := deploy()
	out, err := api.command("", "run", "plain", "--image=hicam", `--overrides={"spec": {"serviceAccountName": "hicam"}}`).CombinedOutput()
	if err == nil || !strings.Contains(string(out), `violates PodSecurity "restricted`) {
		t.Errorf("the namespace does not enforce Pod Security: %s", out)
	}

	// Over the base, so this also shows that the overlay changes no immutable field.
	api.kubectl("", "delete", "pods", "--all")
	api.apply("", "--kustomize=k8s/overlays/example")
	certs, trust := loopbackTLS(t)
	api.kubectl("", "create", "secret", "generic", "hicam-tls", "--from-file="+certs)
	api.kubectl("", "create", "secret", "generic", "hicam-backends", "--from-literal=zookeeper-auth=hicam:0123456789abcdef")
	api.apply("", "--filename=k8s/restore.yaml")
	example := deploy()

	t.Run("base", func(t *testing.T) {
		t.Parallel()
		n := newKubeNode(t, base, kafka.Addr, zooKeeper.Addr)
		n.checkWiring()
		n.count(nil)
	})
	t.Run("example", func(t *testing.T) {
		t.Parallel()
		n := newKubeNode(t, example, kafka.Addr, zooKeeper.Addr)
		n.checkWiring()
		leaving := n.pods["hicam-reducer-2"]
		leaving.env["HICAM_DRAIN_QUIET"] = "500ms"
		n.count(trust)
		n.addReplica(trust)
		n.scaleDown(leaving)
	})
}

var kubeReducers = []string{"hicam-reducer-0", "hicam-reducer-1", "hicam-reducer-2"}

func (n *kubeNode) checkWiring() {
	queries := []string{"hicam-publisher-0", "hicam-replica-0"}
	for name, want := range map[string][]string{
		"Service/hicam-ingest": kubeReducers, "Service/hicam-reducer": kubeReducers, "PodDisruptionBudget/hicam-reducer": kubeReducers,
		"Service/hicam-query": queries, "Service/hicam-stores": queries, "PodDisruptionBudget/hicam-query": queries,
	} {
		spec := n.objects[name].Spec
		if got := n.selected(spec.Selector); !slices.Equal(got, want) {
			n.t.Errorf("%s selects %v", name, got)
		}
		for _, port := range spec.Ports {
			if port.TargetPort != n.pods[want[0]].spec.Ports[0].Name {
				n.t.Errorf("%s leads to the port %s", name, port.TargetPort)
			}
		}
	}
	var publishers []string
	for _, name := range slices.Concat(kubeReducers, queries) {
		p := n.pods[name]
		if slices.Contains(p.spec.Args, "--role=query") && !slices.Contains(p.spec.Args, "--replica") {
			publishers = append(publishers, name)
		}
		if p.Spec.EnableServiceLinks || !p.spec.SecurityContext.ReadOnlyRootFilesystem || p.mounts["/tmp"] == "" {
			n.t.Errorf("%s must have no service links, a read-only root, and /tmp", name)
		}
		if !slices.Contains(n.selected(n.objects["NetworkPolicy/hicam"].Spec.PodSelector), name) {
			n.t.Errorf("the network policy leaves out %s", name)
		}
		n.checkBudgets(p)
	}
	if len(publishers) != 1 {
		n.t.Errorf("the publishers are %v", publishers)
	}
}

// checkBudgets applies the sizing rules of docs/operations.md.
func (n *kubeNode) checkBudgets(p *kubePod) {
	gib := func(size string) float64 { return orFail(strconv.ParseFloat(strings.TrimRight(size, "GiB"), 64))(n.t) }
	duration := func(name string) time.Duration { return orFail(time.ParseDuration(p.env[name]))(n.t) }
	const pauseAndRequests = 8 * time.Second
	memory, grace := gib(p.env["HICAM_QUERY_MEMORY"])*1.5, pauseAndRequests
	if slices.Contains(kubeReducers, p.name) {
		memory = gib(p.env["HICAM_MEMORY"])*1.25 + 1
		grace += duration("HICAM_DRAIN_QUIET") + duration("HICAM_SHUTDOWN_TIMEOUT")
		disk := gib(p.env["HICAM_MAX_OUTBOX"]) + gib(p.env["HICAM_MAX_HELD"]) + gib(p.env["HICAM_MEMORY"]) + 4
		if claim := n.objects["StatefulSet/hicam-reducer"].Spec.VolumeClaimTemplates[0]; gib(claim.Spec.Resources.Requests.Storage) < disk {
			n.t.Errorf("%s needs a volume of %v GiB", p.name, disk)
		}
	}
	if gib(p.spec.Resources.Limits.Memory) < memory || float64(p.Spec.TerminationGracePeriodSeconds) < grace.Seconds() {
		n.t.Errorf("%s needs %v GiB of memory, and a grace period of %v", p.name, memory, grace)
	}
}

func (n *kubeNode) count(trust *tls.Config) {
	names := slices.Concat(kubeReducers, []string{"hicam-publisher-0"})
	var running []*container
	for _, name := range names {
		n.pods[name].launch()
		running = append(running, n.pods[name].container)
	}
	for _, name := range names {
		n.pods[name].awaitProbes()
	}
	if status, _ := running[0].request(trust, "", "/v1/batches", "{}"); status != 401 {
		n.t.Errorf("a batch without a token got %d", status)
	}
	if status, _ := running[3].request(trust, "", "/v1/sum?name=n", ""); status != 401 {
		n.t.Errorf("a question without a token got %d", status)
	}
	countThrough(n.t, trust, kubeSendToken, kubeReadToken, running[:3], running[3:])
}

// documented returns the one command that docs/operations/kubernetes.md runs in a pod with this word in it.
func (n *kubeNode) documented(pod, word string) []string {
	text := orFail(os.ReadFile(filepath.Join(services.Checkout(), "docs", "operations", "kubernetes.md")))(n.t)
	for line := range strings.Lines(string(text)) {
		if _, command, ok := strings.Cut(line, " "+pod+" -- "); ok && strings.Contains(command, word) {
			return strings.Fields(command[:strings.IndexAny(command, "<>#\n")])
		}
	}
	n.t.Fatalf("the docs run no %s in %s", word, pod)
	return nil
}

func (n *kubeNode) addReplica(trust *tls.Config) {
	publisher, replica := n.pods["hicam-publisher-0"], n.pods["hicam-replica-0"]
	backup := publisher.exec("", n.documented(publisher.name, "backup")...)
	n.pods["hicam-restore"].exec(backup, n.documented("hicam-restore", "restore")...)
	orFail(os.Stat(replica.local(replica.env["HICAM_DATA_DIR"] + "/query/store")))(n.t)
	replica.launch()
	replica.awaitProbes()
	awaitThousand(replica.container, trust, kubeReadToken)
	replica.stop()
	publisher.stop()
}

// scaleDown leaves the drain to the hook at first, as when the scale-down comes too early.
func (n *kubeNode) scaleDown(p *kubePod) {
	p.exec("", n.documented(p.name, "touch")...)
	p.exec("", p.spec.Lifecycle.PreStop.Exec.Command...)
	if live, ready := p.passes(p.spec.LivenessProbe), p.passes(p.spec.ReadinessProbe); !live || ready {
		n.t.Errorf("a drained pod must be live and not ready; live: %v, ready: %v", live, ready)
	}
	p.exec("", n.documented(p.name, "drain")...)
	p.stop()
}
