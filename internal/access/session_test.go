package access

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

func (r *rig) signIn(token string, headers ...string) reply {
	return r.ask(nil, "/sign-in", "token="+url.QueryEscape(token), headers...)
}

func (r *rig) withSession(value, path string) reply {
	return r.ask(nil, path, "", "Cookie", sessionCookie+"="+value)
}

func TestASessionReadsWhereverItsTokenDoes(t *testing.T) {
	flags := allTokens(t)
	write(flags.ReadTokens, readToken+"\n"+otherToken)
	r, replica := newRig(t, flags), newRig(t, Flags{ReadTokens: saved(t, otherToken)})
	in := r.signIn(" " + otherToken + "\n")
	r.want(in, 303, "")
	cookie := in.Cookies()[0]
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure || strings.Contains(cookie.Value, "0123456789") {
		t.Errorf("the cookie is %s", cookie)
	}
	if proxied := r.signIn(readToken, "Origin", "https://hicam.example", "Sec-Fetch-Site", "same-origin"); !proxied.Cookies()[0].Secure {
		t.Error("behind a proxy that ends TLS, the cookie is not Secure")
	}
	for path, status := range map[string]int{"/read": 200, "/any": 200, "/send": 401, "/peer": 401} {
		r.want(r.withSession(cookie.Value, path), status, "")
	}
	replica.want(replica.withSession(cookie.Value, "/read"), 200, "")
	r.want(r.with(cookie.Value, "/read"), 401, "")

	write(flags.ReadTokens, readToken)
	r.settle()
	r.want(r.withSession(cookie.Value, "/read"), 401, "")
	if out := r.ask(nil, "/sign-out", "now"); out.Cookies()[0].MaxAge >= 0 {
		t.Errorf("signing out sets %s", out.Cookies())
	}
}

func TestOnlyASessionAsItWasIssuedCounts(t *testing.T) {
	r, now := newRig(t, allTokens(t)), time.Now().Unix()
	good := session(readToken, now+600)
	r.want(r.withSession(good, "/read"), 200, "")
	for _, bad := range []string{
		"", readToken, good[:len(good)-1], "2" + good[1:], "1.9" + good[2:], session(readToken, now), session(sendToken, now+600), session("", now+600),
	} {
		r.want(r.withSession(bad, "/read"), 401, "")
	}
}

func TestAFailedSignInSaysWhy(t *testing.T) {
	r, closed := newRig(t, allTokens(t)), newRig(t, Flags{SendTokens: saved(t, sendToken)})
	for _, c := range []struct {
		got    reply
		status int
		part   string
	}{
		{r.signIn(""), 401, "does not know"},
		{r.signIn(otherToken), 401, "does not know"},
		{r.signIn(strings.Repeat("x", 1<<15)), 401, "does not know"},
		{r.ask(nil, "/sign-in?token="+readToken, "a=b"), 401, "does not know"},
		{r.signIn(sendToken), 403, "That is a send token"},
		{r.signIn(readToken, "Sec-Fetch-Site", "cross-site"), 403, "another origin"},
		{closed.signIn(readToken), 401, "without --read-tokens"},
	} {
		if r.want(c.got, c.status, c.part); len(c.got.Cookies()) > 0 {
			t.Errorf("%s comes with a cookie", c.got.text)
		}
	}
}

func TestRedirectsKeepTheQueryAndLeadNowhereElse(t *testing.T) {
	r := newRig(t, allTokens(t))
	for query, want := range map[string]string{
		"":                           "",
		"?page=app&where=user%3Detl": "?page=app&where=user%3Detl",
		"?next=//other.example/":     "?next=%2F%2Fother.example%2F",
		"?//other.example/%0D%0Ax":   "?%2F%2Fother.example%2F%0D%0Ax=",
	} {
		there, back := r.ask(nil, "/"+query, "", "Accept", "text/html"), r.ask(nil, "/sign-in"+query, "token="+readToken)
		if there.Header.Get("Location") != "sign-in"+want || back.Header.Get("Location") != "./"+want {
			t.Errorf("%s leads to %s and %s", query, there.Header.Get("Location"), back.Header.Get("Location"))
		}
	}
}
