"""The contact sheet: numbered pictures of the buildings to label."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

PICTURE_PX = 224
_GAP, _CAPTION, _HEADING, _ACROSS = 10, 24, 64, 6
_GUIDE = (
    "Grade each outlined building in the CSV. Write un-classified if you cannot tell.",
    "no-damage: untouched.   minor-damage: some roof missing, or water around it.   "
    "major-damage: partly collapsed, or standing in water or mud.   destroyed: collapsed, burnt out or gone.",
)


def contact_sheet(entries: Sequence[tuple[str, Sequence[Image.Image]]]) -> Image.Image:
    """Each entry is an id with its pictures: after, or before and after."""
    each = max(len(pictures) for _, pictures in entries)
    across, width, height = _ACROSS // each, each * (PICTURE_PX + _GAP), PICTURE_PX + _CAPTION + _GAP
    size = (across * width + _GAP, _HEADING + -(-len(entries) // across) * height)
    sheet = Image.new("RGB", size, "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    draw.text((_GAP, 8), _GUIDE[0] + (" Left: before. Right: after." if each > 1 else ""), "black", font=font)
    draw.text((_GAP, 32), _GUIDE[1], "black", font=font)
    for at, (uid, pictures) in enumerate(entries):
        left, top = _GAP + at % across * width, _HEADING + at // across * height
        short = uid if len(uid) <= 20 * each else f"{uid[:8]}...{uid[-9:]}"
        draw.text((left, top + 4), f"{at + 1}.  {' '.join(short.split())}", "black", font=font)
        for place, picture in enumerate(pictures, start=each - len(pictures)):
            sheet.paste(picture, (left + place * (PICTURE_PX + 2), top + _CAPTION))
    return sheet
