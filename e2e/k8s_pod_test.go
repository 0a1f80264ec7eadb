package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A kubeNode does for the objects of one namespace what the StatefulSet controller, the cluster's
// DNS and a kubelet would.
type kubeNode struct {
	t       *testing.T
	objects map[string]kubeObject
	pods    map[string]*kubePod
	claims  map[string]string // their directories
}

type kubePod struct {
	*container
	kubeObject
	spec kubeContainer
}

// podsOf returns the pods of the StatefulSets, and one of any that is scaled to none.
func podsOf(t *testing.T, objects map[string]kubeObject) (pods []any) {
	for _, set := range objects {
		if set.Kind != "StatefulSet" {
			continue
		}
		for i := range max(1, set.Spec.Replicas) {
			var template struct{ Metadata, Spec map[string]any }
			if err := json.Unmarshal(set.Spec.Template, &template); err != nil {
				t.Fatal(err)
			}
			name := fmt.Sprint(set.Metadata.Name, "-", i)
			template.Metadata["name"], template.Spec["hostname"], template.Spec["subdomain"] = name, name, set.Spec.ServiceName
			for _, claim := range set.Spec.VolumeClaimTemplates {
				template.Spec["volumes"] = append(template.Spec["volumes"].([]any), map[string]any{
					"name": claim.Metadata.Name, "persistentVolumeClaim": map[string]string{"claimName": claim.Metadata.Name + "-" + name},
				})
			}
			pods = append(pods, map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": template.Metadata, "spec": template.Spec})
		}
	}
	return pods
}

func newKubeNode(t *testing.T, objects map[string]kubeObject, kafka, zooKeeper string) *kubeNode {
	n := &kubeNode{t: t, objects: objects, pods: map[string]*kubePod{}, claims: map[string]string{}}
	unique := "k8s-" + rand.Text()
	hosts := map[string]string{"kafka.kafka.svc:9092": kafka, "zookeeper.zookeeper.svc:2181": zooKeeper + "/" + unique}
	for _, o := range objects {
		if o.Kind == "Pod" {
			p := &kubePod{newContainer(t, o.Metadata.Name, hosts), o, o.Spec.Containers[0]}
			p.env["HICAM_TOPIC_PREFIX"] = unique // the broker is shared
			n.pods[p.name] = p
			n.mount(p)
			n.setEnvironment(p)
		}
	}
	// A pod has a name only through a headless Service, and one that is not ready only if that says so.
	for _, p := range n.pods {
		service := objects["Service/"+p.Spec.Subdomain]
		if service.Spec.ClusterIP == "None" && service.Spec.PublishNotReadyAddresses && slices.Contains(n.selected(service.Spec.Selector), p.name) {
			hosts[fmt.Sprintf("%s.%s.%s.svc:%d", p.Spec.Hostname, p.Spec.Subdomain, p.Metadata.Namespace, p.spec.Ports[0].ContainerPort)] = p.addr
		}
	}
	return n
}

func (n *kubeNode) selected(selector map[string]any) (names []string) {
	if labels, ok := selector["matchLabels"].(map[string]any); ok {
		selector = labels
	}
	for _, name := range slices.Sorted(maps.Keys(n.pods)) {
		labels := n.pods[name].Metadata.Labels
		if !slices.ContainsFunc(slices.Collect(maps.Keys(selector)), func(key string) bool { return labels[key] != selector[key] }) {
			names = append(names, name)
		}
	}
	return names
}

func (n *kubeNode) data(name string, optional bool) map[string]string {
	o, ok := n.objects[name]
	if !ok && !optional {
		n.t.Fatalf("a pod needs %s", name)
	}
	data := maps.Clone(o.Data)
	if o.Kind == "Secret" {
		for key, value := range data {
			data[key] = string(orFail(base64.StdEncoding.DecodeString(value))(n.t))
		}
	}
	return data
}

func (n *kubeNode) mount(p *kubePod) {
	dirs := map[string]string{}
	for _, v := range p.Spec.Volumes {
		var files map[string]string
		if v.ConfigMap != nil {
			files = n.data("ConfigMap/"+v.ConfigMap.Name, false)
		}
		if v.Secret != nil {
			files = n.data("Secret/"+v.Secret.SecretName, v.Secret.Optional)
		}
		if v.Secret != nil && v.Secret.Items != nil {
			chosen := map[string]string{}
			for _, item := range v.Secret.Items {
				chosen[item.Path] = files[item.Key]
			}
			files = chosen
		}
		dirs[v.Name] = dirOfFiles(n.t, files)
		if claim := v.PersistentVolumeClaim; claim != nil {
			if n.claims[claim.ClaimName] == "" {
				n.claims[claim.ClaimName] = dirs[v.Name]
			}
			dirs[v.Name] = n.claims[claim.ClaimName]
		}
	}
	clear(p.mounts)
	for _, m := range p.spec.VolumeMounts {
		p.mounts[m.MountPath] = dirs[m.Name]
	}
}

func (n *kubeNode) setEnvironment(p *kubePod) {
	for _, from := range p.spec.EnvFrom {
		maps.Copy(p.env, n.data("ConfigMap/"+from.ConfigMapRef.Name, false))
	}
	fields := map[string]string{"metadata.name": p.name, "metadata.namespace": p.Metadata.Namespace}
	for _, v := range p.spec.Env {
		p.env[v.Name] = p.expand(v.Value) + fields[v.ValueFrom.FieldRef.FieldPath]
	}
}

func (p *kubePod) expand(text string) string {
	return regexp.MustCompile(`\$\(\w+\)`).ReplaceAllStringFunc(text, func(reference string) string {
		value, ok := p.env[strings.Trim(reference, "$()")]
		if !ok {
			p.t.Fatalf("%s: %s is not defined where it is used", p.name, reference)
		}
		return value
	})
}

func (p *kubePod) launch() {
	var args []string
	for _, arg := range p.spec.Args {
		args = append(args, p.expand(arg))
	}
	p.start(args...)
}

// passes calls a probe as the kubelet does: with no token, and without checking the certificate.
func (p *kubePod) passes(probe kubeProbe) bool {
	if port := p.spec.Ports[0]; probe.HTTPGet.Port != port.Name || p.env["HICAM_LISTEN"] != fmt.Sprint("0.0.0.0:", port.ContainerPort) {
		p.t.Fatalf("%s: the probe %v is not for the port listened on", p.name, probe)
	}
	trust := map[string]*tls.Config{"HTTPS": {InsecureSkipVerify: true}}[probe.HTTPGet.Scheme]
	status, _ := p.request(trust, "", probe.HTTPGet.Path, "")
	return status == http.StatusOK
}

func (p *kubePod) awaitProbes() {
	for _, probe := range []kubeProbe{p.spec.StartupProbe, p.spec.LivenessProbe, p.spec.ReadinessProbe} {
		eventually(p.t, fmt.Sprint(p.name, " to pass ", probe), func() bool { return p.passes(probe) })
	}
}
