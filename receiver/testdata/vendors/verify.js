// Reads a JSON list of requests, and prints for each whether its vendor's library accepts it.
import { json } from "node:stream/consumers";
import { verify as verifyGitHub } from "@octokit/webhooks-methods";
import "@shopify/shopify-api/adapters/web-api";
import { ApiVersion, LogSeverity, shopifyApi } from "@shopify/shopify-api";
import bolt from "@slack/bolt";
import standard from "standardwebhooks";
import Stripe from "stripe";
import svix from "svix";

const [secret, now] = process.argv.slice(2);
Date.now = () => now * 1000;

const shopify = shopifyApi({
  apiKey: "key",
  apiSecretKey: secret,
  apiVersion: Object.values(ApiVersion)[0],
  hostName: "localhost",
  isEmbeddedApp: false,
  logger: { level: LogSeverity.Error },
});

// Each refuses by throwing, or by returning false.
const libraries = {
  "standard-webhooks": (headers, body) => new standard.Webhook(secret).verify(body, headers),
  svix: (headers, body) => new svix.Webhook(secret).verify(body, headers),
  stripe: (headers, body) => Stripe.webhooks.constructEvent(body, headers["stripe-signature"], secret),
  github: (headers, body) => verifyGitHub(secret, body, headers["x-hub-signature-256"]),
  slack: (headers, body) => bolt.HTTPModuleFunctions.parseAndVerifyHTTPRequest({ signingSecret: secret }, { headers, rawBody: Buffer.from(body) }),
  async shopify(headers, body) {
    const result = await shopify.webhooks.validate({ rawBody: body, rawRequest: new Request("http://localhost", { headers }) });
    // It asks for the shop, the topic and so on only once the signature has passed.
    return result.valid || result.reason === "missing_headers";
  },
};

const verdicts = [];
for (const { Preset, Headers, Body } of await json(process.stdin)) {
  try {
    verdicts.push((await libraries[Preset](Headers, Body)) !== false);
  } catch {
    verdicts.push(false);
  }
}
console.log(JSON.stringify(verdicts));
