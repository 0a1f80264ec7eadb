package access

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func TestTokenFilesAsPeopleSaveThem(t *testing.T) {
	const a, b = sendToken, otherToken
	for name, text := range map[string]string{
		"no last line end": a + "\n" + b,
		"Notepad":          "\ufeff" + a + "\r\n" + b + "\r\n",
		"PowerShell":       must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a + "\r\n" + b + "\r\n")),
		"joined":           "\ufeff" + a + "\r\n\ufeff" + b,
		"spaces":           "\n\n  " + a + " \t\n \n" + b + "\u00a0\n\n",
		"comments":         "# " + readToken + "\n" + a + "  # Spark\n" + b + "\t#Hive",
	} {
		var got []string
		for _, token := range *must(load(options(Flags{SendTokens: saved(t, text)}, io.Discard))).tokens[Send].Load() {
			got = append(got, token.text)
		}
		if !slices.Equal(got, []string{a, b}) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestADoubtfulTokenFileIsRefusedWithoutBeingQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "holds no token",
		"# " + sendToken:                     "holds no token",
		"tokens\n" + sendToken:               "line 1: a token has 16 to 4096 characters",
		strings.Repeat(sendToken, 200):       "line 1: a token has 16 to 4096 characters",
		"\n\"" + sendToken + `"`:             "line 2 is not one token",
		"Bearer " + sendToken:                "line 1 is not one token",
		"TOKEN=" + sendToken:                 "line 1 is not one token",
		sendToken + "," + readToken:          "line 1 is not one token",
		sendToken + "#1":                     "line 1 is not one token",
		sendToken + "\n--------------------": "line 2 is not one token",
		sendToken + "\x00":                   "not text",
	} {
		_, served := load(options(Flags{SendTokens: saved(t, text)}, io.Discard))
		_, asked := Credentials{TokenFile: saved(t, text)}.Token()
		for flag, err := range map[string]error{"--send-tokens: ": served, "--token-file: ": asked} {
			if got := fmt.Sprint(err); !strings.HasPrefix(got, flag) || !strings.Contains(got, want) || strings.Contains(got, sendToken) {
				t.Errorf("%.60q: got %s, want %q", text, got, want)
			}
		}
	}
}

func TestEachTokenOpensOnlyItsOwnRoutes(t *testing.T) {
	r := newRig(t, allTokens(t))
	for path, own := range map[string]string{"/send": sendToken, "/read": readToken, "/peer": peerToken, "/any": ""} {
		for _, token := range []string{sendToken, readToken, peerToken} {
			if token == own || own == "" {
				r.want(r.with(token, path), 200, "")
			} else {
				r.want(r.with(token, path), 403, "needs a "+path[1:]+" token, and not a "+token[:4])
			}
		}
		for _, token := range []string{"", otherToken, sendToken[:20], sendToken + "0"} {
			got := r.with(token, path)
			if r.want(got, 401, "needs a "); !strings.HasPrefix(got.Header.Get("WWW-Authenticate"), `Bearer realm="hicam"`) {
				t.Errorf("%s with %q: %v", path, token, got.Header)
			}
		}
	}
	r.want(r.ask(nil, "/send", "", "Authorization", "bearer  "+sendToken), 200, "")
	r.want(r.ask(nil, "/send", "", "Authorization", sendToken), 401, "Authorization: Bearer")
	r.wantMetric(`hicam_requests_denied_total{reason="no_token"}`, 5)
	r.wantMetric(`hicam_requests_denied_total{reason="unknown_token"}`, 12)
	r.wantMetric(`hicam_requests_denied_total{reason="wrong_role"}`, 6)
	r.wantLogged("0123456789", 0)
}

func TestARefusedSenderMayFinishWriting(t *testing.T) {
	r := newRig(t, allTokens(t))
	conn := must(net.Dial("tcp", strings.TrimPrefix(r.url, "http://")))
	defer func() { _ = conn.Close() }()
	req := must(http.NewRequest(http.MethodPost, r.url+"/send", strings.NewReader(strings.Repeat(" ", 16<<20))))
	req.Close = true
	if err := req.Write(conn); err != nil { // as Python and Java do, before they read
		t.Fatal(err)
	}
	if got, err := io.ReadAll(conn); !strings.Contains(string(got), "needs a send token") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestManyDenialsAreOneLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, log: &transcript{}}
		g := must(load(options(Flags{}, r.log)))
		for range 15 {
			g.denials.note(noToken)
			time.Sleep(time.Second)
		}
		r.wantLogged("denied a request", 2)
	})
}

func TestARoleWithoutAFileIsNeverOpenByAccident(t *testing.T) {
	send, peer := saved(t, sendToken), saved(t, peerToken)
	for _, c := range []struct {
		flags      Flags
		open, said string
	}{
		{Flags{}, "/send /read /peer /any", ""},
		{Flags{SendTokens: send}, "", "send=token read=nobody peer=nobody"},
		{Flags{PeerTokens: peer}, "", "nobody can use the send routes, since there is no --send-tokens"},
		{Flags{SendTokens: send, AllowAnonymous: true}, "/read /any", "lets anyone use the read routes"},
		{Flags{PeerTokens: peer, AllowAnonymous: true}, "/send /read /any", "send=anyone read=anyone peer=token"},
	} {
		r := newRig(t, c.flags)
		for _, path := range []string{"/send", "/read", "/peer", "/any"} {
			if got := r.ask(nil, path, "").StatusCode; (got == 200) != strings.Contains(c.open, path) {
				t.Errorf("%+v: %s answers %d", c.flags, path, got)
			}
		}
		r.wantLogged(c.said, 1)
	}
	r := newRig(t, Flags{SendTokens: send})
	r.want(r.with(readToken, "/read"), 401, "the server has no --read-tokens")
}

func TestBeyondLoopbackNeedsTokensOrAWord(t *testing.T) {
	for ip, exposed := range map[string]bool{"": true, "0.0.0.0": true, "::": true, "192.0.2.1": true, "127.0.0.2": false, "::1": false} {
		for flags, warning := range map[Flags]string{{}: "", {AllowAnonymous: true}: "lets anyone use the peer routes", allTokens(t): "as plain text"} {
			var log transcript
			opts := options(flags, &log)
			opts.IP = net.ParseIP(ip)
			_, err := load(opts)
			if errors.Is(err, ErrExposed) != (exposed && warning == "") || warning != "" && strings.Contains(log.String(), warning) != exposed {
				t.Errorf("%q with %+v: %v\n%s", ip, flags, err, &log)
			}
		}
	}
}

func TestTokensRotate(t *testing.T) {
	flags := allTokens(t)
	r := newRig(t, flags)
	r.settle()
	write(flags.SendTokens, sendToken+"\n"+otherToken[:18])
	r.look() // in the middle of a write
	r.want(r.with(otherToken[:18], "/send"), 401, "")
	write(flags.SendTokens, sendToken+"\n"+otherToken)
	r.settle()
	r.want(r.with(sendToken, "/send"), 200, "")
	r.want(r.with(otherToken, "/send"), 200, "")

	write(flags.SendTokens, "two words")
	r.settle()
	r.look()
	must(0, os.Remove(flags.SendTokens))
	r.settle()
	r.want(r.with(sendToken, "/send"), 200, "")
	r.wantMetric("hicam_secret_reload_failures_total", 3)
	r.wantLogged("--send-tokens: line 1", 1)
	r.wantLogged("--send-tokens: no such file", 1)

	write(flags.SendTokens, otherToken)
	r.settle()
	r.want(r.with(sendToken, "/send"), 401, "")
	r.want(r.with(otherToken, "/send"), 200, "")
	write(flags.SendTokens, "")
	r.settle()
	r.want(r.with(otherToken, "/send"), 401, "")
	r.want(r.ask(nil, "/send", ""), 401, "")
	r.wantLogged("no token left", 1)
}

func TestAnOpenGuardFollowsItsFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flags := allTokens(t)
		g := must(Open(options(flags, io.Discard)))
		defer g.Close()
		write(flags.ReadTokens, otherToken+"\n"+sendToken)
		time.Sleep(time.Second)
		synctest.Wait()
		if got := []Role{g.rolesOf(readToken), g.rolesOf(otherToken), g.rolesOf(sendToken)}; !slices.Equal(got, []Role{0, Read, Send | Read}) {
			t.Errorf("got the roles %q", got)
		}
	})
}

func TestAPipeIsReadOnce(t *testing.T) {
	out, in, err := os.Pipe()
	must(0, err)
	defer func() { _ = out.Close() }()
	must(in.WriteString(sendToken))
	must(0, in.Close())
	r := newRig(t, Flags{SendTokens: fmt.Sprint("/dev/fd/", out.Fd())})
	r.settle()
	r.want(r.with(sendToken, "/send"), 200, "")
}

func sending(t testing.TB) func() {
	passed := 0
	handler := must(load(options(allTokens(t), io.Discard))).Require(Send)(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { passed++ }))
	req, w := httptest.NewRequest(http.MethodPost, "/", nil), httptest.NewRecorder()
	req.Header.Set("Authorization", "Bearer "+sendToken)
	if handler.ServeHTTP(w, req); passed != 1 {
		t.Fatal(w.Body)
	}
	return func() { handler.ServeHTTP(w, req) }
}

func TestAdmittingASenderAllocatesNothing(t *testing.T) {
	if n := testing.AllocsPerRun(100, sending(t)); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkAdmitASender(b *testing.B) {
	for send := sending(b); b.Loop(); {
		send()
	}
}
