package fsclient

import (
	"crypto/tls"
	"crypto/x509"
	"io/fs"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/testcert"
)

// setOnly clears the variables that the machine may have, and sets those given as name=value.
func setOnly(t *testing.T, variables ...string) {
	for _, v := range os.Environ() {
		name, _, _ := strings.Cut(v, "=")
		for _, prefix := range []string{"HICAM_", "SPARK_", "HADOOP_", "KUBERNETES_", "CONTAINER_ID", "NM_HOST", "USER"} {
			if strings.HasPrefix(name, prefix) {
				t.Setenv(name, "")
			}
		}
	}
	for _, v := range variables {
		name, value, _ := strings.Cut(v, "=")
		t.Setenv(name, value)
	}
}

func TestTheEnvironmentGivesAMeterWithTLSAndARenewedToken(t *testing.T) {
	ca, got := testcert.New(t), &rig{t: t}
	cert, key := ca.Issue(t, "both ends")
	pair, err := tls.LoadX509KeyPair(cert, key)
	noError(t, err)
	authority, err := os.ReadFile(ca.File)
	noError(t, err)
	server := httptest.NewUnstartedServer(got)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AppendCertsFromPEM(authority)
	server.StartTLS()
	defer server.Close()
	token := tempFile(t, []byte("old\n")).Name()
	setOnly(t, `HICAM_URLS="`+server.Listener.Addr().String()+`, "`, "HICAM_TLS_CA="+ca.File, "HICAM_TLS_CERT="+cert, "HICAM_TLS_KEY="+key,
		"HICAM_TOKEN_FILE="+token, "HICAM_MAX_PATHS=1", "HICAM_CLOSE_TIMEOUT=1m", "HICAM_ZONE=dca1", "CONTAINER_ID=container_17_0042_01_000005")

	m, err := FromEnvironment()
	noError(t, err)
	noError(t, os.WriteFile(token, []byte("\ufeff# for jobs\r\nrenewed # in May\r\nold\r\n"), 0o600))
	fsys := m.FS(tree, "gs://lake")
	for _, name := range []string{"top.csv", "trips/day=1/part-0"} {
		_, err = fs.ReadFile(fsys, name)
		noError(t, err)
	}
	noError(t, m.Close())
	got.expect(map[string]int64{"gs://lake": 1, "gs://lake/(other)": 10}, "fs.bytes", "path", "app", "application_17_0042", "zone", "dca1", "engine", "go")
	if got.token != "Bearer renewed" {
		t.Errorf("the token was %q", got.token)
	}
	if data, err := fs.ReadFile(fsys, "top.csv"); string(data) != "1" || err != nil {
		t.Errorf("after Close: %q, %v", data, err)
	}
}

func TestWithoutVariablesTheProcessNamesItself(t *testing.T) {
	setOnly(t)
	host, _ := os.Hostname()
	if tags := Tags(); tags["app"] != "fsclient.test" || tags["host"] != host || tags["engine"] != "go" || !strings.HasPrefix(tags["container"], host+"-") {
		t.Error(tags)
	}
}

func TestSettingsThatSwitchItOff(t *testing.T) {
	server := httptest.NewServer(&rig{t: t})
	defer server.Close()
	addr := server.Listener.Addr().String()
	for _, c := range []struct{ variable, problem string }{
		{"HICAM_URLS=", ""},
		{"HICAM_ENABLED=false", ""},
		{"HICAM_ENABLED= OFF ", ""},
		{"HICAM_ENABLED=flase", `HICAM_ENABLED is "flase"; write true or false`},
		{"HICAM_INTERVAL=10", `HICAM_INTERVAL is "10"`},
		{"HICAM_MAX_PATHS=10,000", `HICAM_MAX_PATHS is "10,000"`},
		{"HICAM_MAX_PATHS=0", `HICAM_MAX_PATHS is "0"`},
		{"HICAM_URLS=ftp://" + addr, "write it like http://host:8470"},
		{"HICAM_URLS=http://ada:SECRET@" + addr, "HICAM_URLS holds credentials"},
		{"HICAM_URLS=http://" + addr + "?token=SECRET", "HICAM_URLS holds credentials"},
		{"HICAM_TOKEN_FILE=SECRET", "HICAM_TOKEN_FILE: no such file"},
		{"HICAM_TOKEN_FILE=" + tempFile(t, []byte("Bearer SECRET")).Name(), "the token alone"},
		{"HICAM_TOKEN_FILE=" + tempFile(t, []byte("# SECRET")).Name(), "holds no token"},
		{"HICAM_REQUIRE_TLS=true", "it must be https"},
		{"HICAM_TLS_KEY=SECRET", "HICAM_TLS_CERT and HICAM_TLS_KEY go together"},
	} {
		setOnly(t, "HICAM_URLS="+server.URL, c.variable)
		m, err := FromEnvironment()
		if m != nil || (err == nil) != (c.problem == "") || err != nil && (!strings.Contains(err.Error(), c.problem) || strings.Contains(err.Error(), "SECRET")) {
			t.Errorf("%s: meter %v, error %v", c.variable, m, err)
		}
	}
}

func TestRequireTLSHoldsForBareAddressesAndZooKeeper(t *testing.T) {
	setOnly(t, "HICAM_REQUIRE_TLS=true", "HICAM_URLS=127.0.0.1:1")
	if opts := new(settings).reporterOptions(); opts.URLs[0] != "https://127.0.0.1:1" {
		t.Errorf("the URLs are %q", opts.URLs)
	}
	setOnly(t, "HICAM_REQUIRE_TLS=true", "HICAM_ZOOKEEPER=127.0.0.1:1")
	if !new(settings).reporterOptions().RequireTLS {
		t.Error("a reducer that is listed without TLS would get batches")
	}
}

func TestTheProgramsOwnReporter(t *testing.T) {
	_, got := newRig(t)
	for _, enabled := range []string{"true", "false"} {
		setOnly(t, "HICAM_ENABLED="+enabled)
		m, err := New(got.reporter)
		noError(t, err)
		_, err = fs.ReadFile(m.FS(tree, "gs://"+enabled), "top.csv")
		noError(t, err)
		noError(t, m.Close())
	}
	got.expect(map[string]int64{"gs://true": 1}, "fs.bytes", "path") // which needs the reporter still open
}
