package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/services"
	"github.com/hicam/hicam/internal/testcert"
)

func manifestTool(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(services.Checkout(), ".cache", "kubernetes", "bin", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; run tools/require kubernetes", err)
	}
	return path
}

// loopbackTLS returns a directory with the files of the Secret hicam-tls, and a client's trust in them.
func loopbackTLS(t *testing.T) (dir string, trust *tls.Config) {
	ca, files := testcert.New(t), map[string]string{}
	cert, key := ca.Issue(t, "hicam")
	for name, path := range map[string]string{"ca.crt": ca.File, "tls.crt": cert, "tls.key": key} {
		files[name] = string(orFail(os.ReadFile(path))(t))
	}
	trust = &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM([]byte(files["ca.crt"]))
	return dirOfFiles(t, files), trust
}

func dirOfFiles(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o440); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// apiServer is a real kube-apiserver with its etcd. There is no controller and no kubelet.
type apiServer struct {
	t   *testing.T
	dir string
}

const kubeconfig = `{"apiVersion": "v1", "kind": "Config", "current-context": "test",
"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "hicam"}}],
"clusters": [{"name": "test", "cluster": {"server": "https://%s", "certificate-authority": %q}}],
"users": [{"name": "test", "user": {"token": %q}}]}`

func startAPIServer(t *testing.T) apiServer {
	certs, _ := loopbackTLS(t)
	cert, key, token := filepath.Join(certs, "tls.crt"), filepath.Join(certs, "tls.key"), rand.Text()
	etcd, peer, addr := "http://"+unusedAddress(t), "http://"+unusedAddress(t), unusedAddress(t)
	api := apiServer{t, dirOfFiles(t, map[string]string{
		"kubeconfig": fmt.Sprintf(kubeconfig, addr, filepath.Join(certs, "ca.crt"), token), "tokens": token + ",test,test,system:masters\n",
	})}
	api.run("etcd", "--data-dir=etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer, "--heartbeat-interval=20", "--election-timeout=100")
	// With this old an etcd, a list from the watch cache waits for seconds.
	api.run("kube-apiserver", "--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--secure-port="+strings.TrimPrefix(addr, "127.0.0.1:"),
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--watch-cache=false", "--service-cluster-ip-range=10.0.0.0/24",
		"--tls-cert-file="+cert, "--tls-private-key-file="+key, "--token-auth-file=tokens", "--anonymous-auth=false",
		"--service-account-issuer=test", "--service-account-key-file="+cert, "--service-account-signing-key-file="+key)
	eventually(t, "the API server to be ready", func() bool {
		time.Sleep(200 * time.Millisecond) // each kubectl takes CPU from it
		return api.command("", "get", "--raw=/readyz").Run() == nil
	})
	return api
}

func (api apiServer) run(name string, args ...string) {
	var log strings.Builder
	cmd := exec.Command(manifestTool(api.t, name), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = api.dir, []string{}, &log
	if err := cmd.Start(); err != nil {
		api.t.Fatal(err)
	}
	api.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); api.t.Failed() {
			api.t.Logf("the log of %s ends:\n%s", name, log.String()[max(0, log.Len()-1000):])
		}
	})
}

func (api apiServer) command(stdin string, args ...string) *exec.Cmd {
	cmd := exec.Command(manifestTool(api.t, "kubectl"), append(args, "--kubeconfig="+filepath.Join(api.dir, "kubeconfig"))...)
	cmd.Dir, cmd.Env, cmd.Stdin = services.Checkout(), []string{"HOME=" + api.dir}, strings.NewReader(stdin)
	return cmd
}

func (api apiServer) kubectl(stdin string, args ...string) string {
	api.t.Helper()
	return mustOutput(api.t, api.command(stdin, args...))
}

func (api apiServer) apply(stdin string, args ...string) {
	api.t.Helper()
	api.kubectl(stdin, append([]string{"apply", "--validate=strict", "--warnings-as-errors"}, args...)...)
}

// objects reads back what the server has stored, with its defaults, by "Kind/name".
func (api apiServer) objects(kinds string) map[string]kubeObject {
	api.t.Helper()
	var list struct{ Items []kubeObject }
	if err := json.Unmarshal([]byte(api.kubectl("", "get", kinds, "--output=json")), &list); err != nil {
		api.t.Fatal(err)
	}
	objects := map[string]kubeObject{}
	for _, o := range list.Items {
		objects[o.Kind+"/"+o.Metadata.Name] = o
	}
	return objects
}

// kubeObject has the fields that the tests read, of every kind.
type kubeObject struct {
	Kind     string
	Metadata struct {
		Name, Namespace string
		Labels          map[string]string
	}
	Data map[string]string
	Spec struct {
		// Of a StatefulSet.
		Replicas             int
		ServiceName          string
		Template             json.RawMessage
		VolumeClaimTemplates []kubeObject

		// Of a claim.
		Resources struct{ Requests struct{ Storage string } }

		// Of a Service, a PodDisruptionBudget or a NetworkPolicy.
		Selector, PodSelector    map[string]any
		ClusterIP                string
		PublishNotReadyAddresses bool
		Ports                    []struct {
			Port       int
			TargetPort string
		}

		// Of a Pod.
		Hostname, Subdomain           string
		EnableServiceLinks            bool
		TerminationGracePeriodSeconds int
		Containers                    []kubeContainer
		Volumes                       []kubeVolume
	}
}

type kubeContainer struct {
	Args    []string
	EnvFrom []struct{ ConfigMapRef struct{ Name string } }
	Env     []struct {
		Name, Value string
		ValueFrom   struct{ FieldRef struct{ FieldPath string } }
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts    []struct{ Name, MountPath string }
	Resources       struct{ Limits struct{ Memory string } }
	SecurityContext struct{ ReadOnlyRootFilesystem bool }
	Lifecycle       struct {
		PreStop struct{ Exec struct{ Command []string } }
	}
	StartupProbe, LivenessProbe, ReadinessProbe kubeProbe
}

type kubeProbe struct {
	HTTPGet struct{ Path, Port, Scheme string }
}

type kubeVolume struct {
	Name                  string
	ConfigMap             *struct{ Name string }
	PersistentVolumeClaim *struct{ ClaimName string }
	Secret                *struct {
		SecretName string
		Optional   bool
		Items      []struct{ Key, Path string }
	}
}
