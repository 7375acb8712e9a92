//! Tags, as a caller may know them.
//!
//! A caller sees the tags on what it may browse. The recipient of a shared table does not see the
//! provider's tags.

use std::sync::Arc;

use super::tag::Tag;
use crate::access::Access;
use crate::catalog::Object;
use crate::grants::Privilege;

impl<'a> Access<'a> {
    /// Lists the tags on an object and on its columns.
    pub fn tags_on<'s>(
        &'s self,
        object: Object<'_>,
    ) -> impl Iterator<Item = &'a Arc<Tag>> + use<'a, 's> {
        self.shown_tags_on(object, |tag| !tag.is_unbound())
    }

    /// Lists the tags that [await](Tag::is_awaited) a column of an object.
    pub fn awaiting_tags_on<'s>(
        &'s self,
        object: Object<'_>,
    ) -> impl Iterator<Item = &'a Arc<Tag>> + use<'a, 's> {
        self.shown_tags_on(object, Tag::is_awaited)
    }

    fn shown_tags_on<'s>(
        &'s self,
        object: Object<'_>,
        test: fn(&Tag) -> bool,
    ) -> impl Iterator<Item = &'a Arc<Tag>> + use<'a, 's> {
        let mut tags = self
            .snapshot
            .tags_on(object.id())
            .filter(move |tag| test(tag))
            .peekable();
        let is_shown = tags.peek().is_some()
            && object.workspace() == self.workspace.id
            && self.held(object).has(Privilege::Browse);
        tags.take_while(move |_| is_shown)
            .filter(|tag| !self.hides_tag(tag))
    }

    /// Lists the tags in the workspace that pass a test, each with its object. Some may be
    /// [unbound](Tag::is_unbound).
    pub fn tags_where(
        &self,
        test: impl Fn(&Tag) -> bool,
    ) -> impl Iterator<Item = (Object<'a>, &'a Arc<Tag>)> {
        self.snapshot
            .tags(self.workspace.id)
            .filter(move |tag| test(tag))
            .filter_map(|tag| Some((self.visible_by_id(tag.on)?, tag)))
            .filter(|(object, tag)| {
                self.held(*object).has(Privilege::Browse) && !self.hides_tag(tag)
            })
    }
}
