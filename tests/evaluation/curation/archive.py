"""An archive of made-up posts on five platforms, with what a faultless judge would say of them."""

import io
import json
import random
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import numpy as np
import PIL.Image
import PIL.ImageDraw

from imagejury.demo import scenes
from tests.benchmarks.sample_files import write

PLATFORMS = ("x", "bluesky", "mastodon", "reddit", "plain")
KINDS = (
    *("single", "spread", "edit", "screenshot", "template"),
    *("orphan", "copy", "repost", "off-topic", "chatter", "vague"),
)
MEDIA = ("a woodcut", "a mosaic", "a paper collage", "a neon sign", "an embroidery", "a stamp")
REMARKS = {
    "The colours are all wrong": ("colour", "complaint"),
    "It even counted them right": ("counting", "praise"),
    "Following, good morning": ("none", "neutral"),
}
PANEL = {"role": "output", "left": 0, "top": 25, "right": 100, "bottom": 100}


class Archive:
    """Eleven kinds of story take turns. `prompts` is what should reach the review, by kind."""

    def __init__(self, stories):
        self.rng, self.files, self.records = random.Random(0), {}, defaultdict(list)
        self.count, self.roles, self.shots, self.said, self.fills = 0, {}, {}, {}, {}
        self.prompts, self.drawn, self.dids, self.things = defaultdict(list), {}, {}, {}
        asked = dict.fromkeys(scenes.random_scene(self.rng) for _ in range(50 * stories))
        for number, scene in zip(range(stories), asked, strict=False):
            self.platform = PLATFORMS[number % len(PLATFORMS)]
            self.story(KINDS[number % len(KINDS)], scene, f"maker{number}", number)

    def story(self, kind, scene, author, number):
        ending = f"as {MEDIA[number % len(MEDIA)]} with serial number {number}"
        prompt, picture = f"{scene.text} {ending}", self.picture(scene)
        text, parent, images = f"Prompt: {prompt} https://t.example/{number}", None, [picture]
        if kind == "spread":
            parent = self.post(author, f"Tried the new image model. Prompt: {scene.text}")
            text = f"@{author} and it goes on: {ending}"
        elif kind == "edit":
            prompt = f"Turn my sketch into {prompt.lower()}"
            text = f"Before and after. Prompt: {prompt}"
            images = [self.picture(scene, "input", blur=12), picture]
        elif kind == "screenshot":
            text, images = "Look what the image model just did", [self.screenshot(prompt, picture)]
        elif kind == "template":
            template = prompt.replace(scene.colour, "[COLOUR]")
            text, self.fills[template] = f"Steal this! Prompt: {template}", scene.colour
        elif kind == "orphan":
            parent = 10**6 + number
        elif kind == "copy":
            prompt = self.prompts["single"][-1].upper() + "!!"
            text = f"Prompt: {prompt}"
        elif kind == "repost":
            images = [self.keep(self.first.resize((200, 200)), "output", "JPEG")]
        elif kind == "off-topic":
            text = f"My new kitchen tiles, batch {number}, call +44 20 7946 0{number:03}"
        elif kind == "chatter":
            text, images = f"Is the image model down for anyone else? ({number})", []
        elif kind == "vague":
            prompt = (
                f"Do that again but better, take {number}, {scene.shape} {scene.colour} {ending}"
            )
            text = f"Prompt: {prompt}"
        self.first = picture[1] if kind == "single" else self.first
        post = self.post(author, text, images, parent)
        self.said[text.split(" https")[0].removeprefix(f"@{author} ")] = (
            "" if kind == "screenshot" else template if kind == "template" else prompt
        )
        for i, remark in enumerate(self.rng.sample(list(REMARKS), 2)):
            self.post(f"reader{i}", f"@{author} {remark}", parent=post)
        if KINDS.index(kind) < KINDS.index("copy"):
            self.prompts[kind].append(prompt)
            self.drawn[prompt] = scene

    def picture(self, scene, role="output", blur=0):
        return self.keep(
            scenes.draw(scene, self.rng, blur).reduce(4 if role == "input" else 2), role
        )

    def screenshot(self, prompt, picture):
        shot = PIL.Image.new("RGB", (384, 512), "white")
        lines = re.sub(r"(.{20,30}) ", "\\1\n", f"You: {prompt}")
        PIL.ImageDraw.Draw(shot).text((12, 12), lines, "black", font_size=20)
        shot.paste(picture[1].resize((384, 384)), (0, 128))
        self.shots[prompt] = np.asarray(shot, float)
        return self.keep(shot, "screenshot")

    def keep(self, image, role, form="PNG"):
        exif = PIL.Image.Exif()
        exif[PIL.ExifTags.Base.Artist] = "a private name"
        image.save(out := io.BytesIO(), form, exif=exif)
        self.files[f"media/{(name := f'img{len(self.files)}')}.{form.lower()}"] = out.getvalue()
        self.roles[image.size] = role
        return name, image

    def post(self, author, text, images=(), parent=None):
        self.count += 1
        names = [name for name, _ in images]
        record = getattr(self, self.platform)(
            str(self.count), parent and str(parent), author, text, names
        )
        self.records[self.platform].append(record)
        moment = datetime(2025, 4, 1, tzinfo=UTC) + timedelta(minutes=self.count)
        if self.platform == "reddit":
            record["created_utc"] = moment.timestamp()
        elif self.platform == "bluesky":
            record["post"]["indexedAt"] = moment.isoformat()
        else:
            record.get("data", [record])[0]["created_at"] = moment.isoformat()
        return self.count

    def x(self, id, parent, author, text, names):
        tweet = {"id": id, "text": text, "author_id": author, "made_up": True}
        tweet["attachments"] = {"media_keys": [f"3_{name}" for name in names]}
        tweet["referenced_tweets"] = [{"type": "replied_to", "id": parent}] if parent else []
        media = [{"media_key": f"3_{n}", "url": f"https://m.example/{n}.jpg"} for n in names]
        return {"data": [tweet], "includes": {"media": media}, "meta": {"result_count": 1}}

    def bluesky(self, id, parent, author, text, names):
        if parent:
            self.dids.setdefault(parent, "did:plc:gone")
        self.dids[id] = f"did:plc:{author}"
        uri = "at://{}/app.bsky.feed.post/{}".format
        reply = {"reply": {"parent": {"uri": uri(self.dids[parent], parent)}}} if parent else {}
        embed = {"images": [{"fullsize": f"https://m.example/{name}@jpeg"} for name in names]}
        view = {"uri": uri(self.dids[id], id), "record": {"text": text} | reply, "embed": embed}
        return {"post": view | {"made_up": True}}

    def mastodon(self, id, parent, author, text, names):
        media = [{"type": "image", "url": f"https://m.example/{name}.png"} for name in names]
        content = "<p>" + re.sub(r"@(\w+)", r'<a href="#">@<span>\1</span></a>', text) + "</p>"
        status = {"id": id, "in_reply_to_id": parent, "account": {"id": author}, "made_up": True}
        return status | {"content": content, "media_attachments": media}

    def reddit(self, id, parent, author, text, names):
        self.things[id] = "t1" if parent else "t3"
        common = {
            "id": id,
            "author": author,
            "media_metadata": dict.fromkeys(names),
            "made_up": True,
        }
        if parent:
            return common | {"body": text, "parent_id": f"{self.things.get(parent, 't1')}_{parent}"}
        return common | {"title": text, "selftext": ""}

    def plain(self, id, parent, author, text, names):
        post = {"id": id, "parent": parent, "author": author, "text": text, "images": names}
        return post | {"made_up": True}

    def contents(self):
        lines = {f"{k}.jsonl": "\n".join(map(json.dumps, v)) for k, v in self.records.items()}
        return self.files | lines

    def write(self, folder):
        return write(folder, self.contents())

    def judge(self, request):
        """A script for `judge_servers.scripted`."""
        asks, lines = request.system, request.text.splitlines()
        texts = [json.loads(found[1]) for line in lines if (found := re.search(r': (".*")$', line))]
        if '"relevant"' in asks:
            return {"relevant": "kitchen" not in request.text}
        if '"requests"' in asks:
            return {"requests": [{"prompt": self.said[texts[-1]], "posts": [len(texts)]}]}
        if '"pictures"' in asks:
            seen = np.asarray(request.images[0])
            prompt = min(self.shots, key=lambda text: np.abs(self.shots[text] - seen).sum())
            return {"prompt": prompt, "pictures": [PANEL]}
        if '"role"' in asks:
            return {"role": self.roles[request.images[0].size]}
        if '"values"' in asks:
            return {"values": [self.fills[texts[0]]]}
        if '"theme"' in asks:
            return dict(zip(("theme", "tone"), REMARKS[texts[0]], strict=True))
        grade = "analysis" if "Do that again" in request.text else "benchmark"
        return {"personal": [], "reason": "As scripted.", "grade": grade}
