// A webhook sender on BullMQ: an HTTP API that queues one job for each delivery, and a worker that sends them.
import { createHmac, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import { Queue, UnrecoverableError, Worker } from "bullmq";
import { Redis } from "ioredis";

const { PORT = 8000, REDIS_URL = "redis://127.0.0.1:6379", PREFIX = "webhooks" } = process.env;

// Without socketTimeout, a connection that a fail-over leaves silent is waited on for ever. A blocking read takes up to 5s.
const redis = new Redis(REDIS_URL, { maxRetriesPerRequest: null, socketTimeout: 6000 });
const endpointKey = (id) => `${PREFIX}:endpoint:${id}`;
const topicKey = (topic) => `${PREFIX}:topic:${topic}`;

const queue = new Queue("deliveries", {
  connection: redis,
  prefix: PREFIX,
  defaultJobOptions: {
    attempts: 8,
    backoff: { type: "exponential", delay: 60_000 },
    removeOnComplete: { age: 24 * 3600 },
  },
});

const worker = new Worker(queue.name, deliver, {
  connection: redis,
  prefix: PREFIX,
  concurrency: 200,
  // By default a dead worker's jobs wait for up to a minute, and fail for good when it happens twice.
  lockDuration: 10_000,
  stalledInterval: 1000,
  maxStalledCount: 8,
});

async function deliver({ data: { eventId, endpointId, body } }) {
  // Read for each attempt, so that a retry follows a new secret or URL.
  const { url, secret } = await redis.hgetall(endpointKey(endpointId));
  if (!url) throw new UnrecoverableError("the endpoint was deleted");

  const timestamp = Math.floor(Date.now() / 1000);
  const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64");
  const signature = createHmac("sha256", key).update(`${eventId}.${timestamp}.${body}`).digest("base64");
  const answer = await fetch(url, {
    method: "POST",
    headers: {
      "content-type": "application/json",
      "webhook-id": eventId,
      "webhook-timestamp": timestamp,
      "webhook-signature": `v1,${signature}`,
    },
    body,
    redirect: "manual", // fetch would follow a 302 with a GET, without the event
    signal: AbortSignal.timeout(10_000),
  });
  // Only the status counts, but a body that is left unread holds on to its connection.
  await answer.body?.cancel().catch(() => {});

  const { ok, status } = answer;
  const refused = status >= 400 && status < 500 && status !== 408 && status !== 429;
  if (!ok) throw new (refused ? UnrecoverableError : Error)(`the endpoint answered ${status}`);
}

// Each route gets the request, and the second part of its path.
const routes = {
  "GET /healthz": () => redis.ping(),

  "POST /endpoints": async (request) => {
    const { topic, url, secret } = await json(request);
    const id = randomUUID();
    await redis.multi().hset(endpointKey(id), { topic, url, secret }).sadd(topicKey(topic), id).exec();
    return { id };
  },
  "PATCH /endpoints/*": async (request, id) => redis.hset(endpointKey(id), await json(request)),
  "DELETE /endpoints/*": async (_, id) => {
    const topic = await redis.hget(endpointKey(id), "topic");
    await redis.multi().srem(topicKey(topic), id).del(endpointKey(id)).exec();
  },

  "POST /events/*": async (request, topic) => {
    const body = await text(request); // JSON.parse would round large numbers
    const eventId = randomUUID();
    const jobs = (await redis.smembers(topicKey(topic))).map((endpointId) => ({
      name: "deliver",
      data: { eventId, endpointId, body },
      opts: { jobId: `${eventId}.${endpointId}` },
    }));
    await queue.addBulk(jobs);
    return { id: eventId };
  },

  "GET /deliveries/*": async (_, id) => ({ state: await queue.getJobState(id) }),
  "GET /failed": async () =>
    (await queue.getRanges(["failed"], 0, -1)).map((id) => {
      const [eventId, endpointId] = id.split(".");
      return { eventId, endpointId };
    }),
  "POST /retry-now": () => queue.promoteJobs(),
};

const server = createServer(async (request, response) => {
  const reply = (status, value = {}) => {
    // A client that keeps its connection busy would hold up the shutdown for ever.
    if (!server.listening) response.setHeader("connection", "close");
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
  };
  const [, resource, id] = request.url.split("/");
  const route = routes[`${request.method} /${resource}${id ? "/*" : ""}`];
  if (!route) return reply(404, { error: "no such route" });
  try {
    reply(200, await route(request, id));
  } catch (error) {
    console.error(error);
    reply(error instanceof SyntaxError ? 400 : 500, { error: error.message });
  }
}).listen(PORT, "127.0.0.1");

for (const part of [redis, queue, worker]) part.on("error", console.error);

// Finish the requests and attempts that are under way, so that a restart repeats nothing.
await once(process, "SIGTERM");
await Promise.all([once(server.close(), "close"), worker.close()]);
process.exit();
