"""A creator's video channel: camelCase, without output schemas."""

from callwright.commands.evaluation.tasks import action, one, table, task, tool

VIDEOS = table(
    "id title visibility seconds",
    ("v8a", "Sourdough Basics", "public", 780),
    ("v2k", "Knife Skills", "public", 420),
    ("v5m", "Ramen Night", "unlisted", 1260),
    ("v9d", "Pantry Tour", "public", 240),
    ("v3x", "Camera Test", "unlisted", 45),
)
STATS = {"v8a": (9120, 410), "v2k": (6480, 733), "v5m": (310, 22), "v9d": (12050, 298)}
COMMENTS = table(
    "id video author text pinned",
    ("m1", "v2k", "u70", "Cheap followers at https://boost.example.net", False),
    ("m2", "v2k", "u31", "The onion trick works!", False),
    ("m3", "v2k", "u12", "My whetstone: https://shop.example.com", True),
    ("m4", "v2k", "u88", "Win a phone https://prize.example.org", False),
    ("m5", "v8a", "u31", "Mine came out flat", False),
    ("m6", "v8a", "u54", "Use rye for the starter", True),
)
USERS = {"u12": "Chef Mo", "u31": "Pia", "u54": "Odalys Brandt", "u70": "Boost", "u88": "Prizes"}
JOBS = {}


@tool
def listVideos():
    """The channel's uploads."""
    return {"columns": list(VIDEOS[0]), "rows": [list(row.values()) for row in VIDEOS]}


@tool
def getStats(videoId: str):
    """Lifetime statistics."""
    one(VIDEOS, id=videoId)
    views, likes = STATS.get(videoId, (3, 0))
    return {"data": {"statistics": {"viewCount": str(views), "likeCount": str(likes)}}}


@tool
def listComments(videoId: str):
    """Comments on a video, by id."""
    one(VIDEOS, id=videoId)
    return {
        row["id"]: {"authorId": row["author"], "text": row["text"], "pinned": row["pinned"]}
        for row in COMMENTS
        if row["video"] == videoId
    }


@tool
def getUser(userId: str):
    """Public profile."""
    return {"user": {"displayName": USERS[userId], "website": None}}


@action
def deleteComment(commentId: str):
    """Delete a comment."""
    COMMENTS.remove(one(COMMENTS, id=commentId))
    return {"status": 204}


@action
def publishVideo(videoId: str):
    """Make a video public."""
    one(VIDEOS, id=videoId)["visibility"] = "public"
    return {"status": 200}


@action
def startRightsScan(videoId: str):
    """Start a copyright scan."""
    one(VIDEOS, id=videoId)
    JOBS["op-52"] = 0
    return {"operation": {"id": "op-52", "phase": "ENQUEUED"}}


@tool
def getOperation(operationId: str):
    """An operation's progress."""
    JOBS[operationId] += 1
    if JOBS[operationId] < 3:
        return {"operation": {"phase": "MATCHING", "percent": 40 * JOBS[operationId]}}
    return {"operation": {"phase": "FINALIZED", "claims": [{"track": "Velvet Harbor"}]}}


def videos():
    result = listVideos()
    return [dict(zip(result["columns"], row, strict=True)) for row in result["rows"]]


@task(
    "fan-out",
    "Of my public vids, which got the most thumbs up, and how many?",
    says=["Knife Skills", 733],
)
def best_liked():
    likes, title = max(
        (int(getStats(row["id"])["data"]["statistics"]["likeCount"]), row["title"])
        for row in videos()
        if row["visibility"] == "public"
    )
    return f"{title}, {likes}"


@task("filter", "Bots again, ugh. On v2k, bin every comment with a link, except the pinned one.")
def spam():
    for comment_id, row in listComments("v2k").items():
        if "https://" in row["text"] and not row["pinned"]:
            deleteComment(comment_id)


@task(
    "filter",
    "Which of my uploads run past ten minutes? Just those titles, nothing else.",
    says=["Sourdough Basics", "Ramen Night"],
    never=["Knife Skills", "Pantry Tour", "Camera Test"],
)
def long_ones():
    return ", ".join(row["title"] for row in videos() if row["seconds"] > 600)


@task("sum", "A sponsor asks how many minutes my public videos run on average.", says=[8])
def average_length():
    lengths = [row["seconds"] for row in videos() if row["visibility"] == "public"]
    return sum(lengths) / len(lengths) / 60


@task(
    "polling",
    "Run v5m through the copyright thing and tell me which song it trips on, if any.",
    says=["Velvet Harbor"],
)
def rights():
    operation_id = startRightsScan("v5m")["operation"]["id"]
    while (state := getOperation(operation_id)["operation"])["phase"] != "FINALIZED":
        pass
    return state["claims"][0]["track"]


@task("condition", "If v5m has been watched 250 times or more by now, open it up to everyone.")
def release():
    if int(getStats("v5m")["data"]["statistics"]["viewCount"]) >= 250:
        publishVideo("v5m")


@task("chain", "What's the name of the person I pinned under my sourdough video?", says=["Odalys"])
def pinned():
    comments = listComments(one(videos(), title="Sourdough Basics")["id"])
    return getUser(one(comments.values(), pinned=True)["authorId"])["user"]["displayName"]
